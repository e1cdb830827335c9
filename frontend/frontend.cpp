#include "frontend/frontend.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "frontend/ignored.h"
#include "frontend/kernel.h"
#include "frontend/lex/preprocessor.h"
#include "frontend/syntax/parser.h"

namespace croq::frontend {
namespace {

using ir::Dialect;

/// Bounds what a `#line` can make `-E` write.
constexpr uint32_t kMaxBlankLines = 1000;

struct ParsedKernel {
  ast::Kernel tree;
  Findings findings;
  bool sound = false;
};

std::vector<ParsedKernel> parse_all(const Preprocessed& text, const Cancellation& cancellation) {
  std::vector<ParsedKernel> kernels;
  for (const KernelText& kernel : text.kernels) {
    cancellation.throw_if_due();
    Reporter reporter;
    ParsedKernel& parsed =
        kernels.emplace_back(ParsedKernel{parse_kernel(kernel.tokens, reporter, cancellation)});
    // After a macro that failed, syntax errors would only be echoes.
    if (kernel.complete) parsed.findings = std::move(reporter.findings);
    parsed.sound = kernel.complete && !has_errors(parsed.findings);
  }
  return kernels;
}

ast::DialectMarks marks_of_file(const std::vector<ParsedKernel>& kernels) {
  ast::DialectMarks marks;
  for (const ParsedKernel& kernel : kernels) {
    if (!marks.current) marks.current = kernel.tree.marks.current;
    if (!marks.legacy) marks.legacy = kernel.tree.marks.legacy;
  }
  return marks;
}

/// A kernel's own spellings decide its dialect, or else those of the rest of its file.
std::optional<Dialect> dialect_of(const ast::DialectMarks& own, const ast::DialectMarks& file) {
  for (const ast::DialectMarks* marks : {&own, &file}) {
    if (marks->current) return Dialect::Current;
    if (marks->legacy) return Dialect::Legacy;
  }
  return std::nullopt;
}

class Compiler {
 public:
  Compiler(const Options& options, Reporter& reporter, ast::DialectMarks marks)
      : options_(options), reporter_(reporter), file_marks_(std::move(marks)) {}

  ir::Kernel compile(ParsedKernel& parsed, std::string& printed) {
    const ast::Kernel& tree = parsed.tree;
    ir::Kernel invalid{.name = tree.name.text, .location = tree.name.location, .valid = false};
    if (!options_.kernel.empty() && options_.kernel != tree.name.text) return invalid;
    Reporter own{std::move(parsed.findings)};
    const std::optional<Dialect> dialect =
        options_.dialect ? options_.dialect : dialect_of(tree.marks, file_marks_);
    if (parsed.sound) check_spellings(tree.marks, dialect, own);
    LoweredKernel lowered{invalid};
    if (parsed.sound && !has_errors(own.findings)) lowered = lower(tree, dialect);
    printed += lowered.printed;
    own.findings.insert(own.findings.end(), lowered.findings.begin(), lowered.findings.end());
    for (Finding& finding : own.findings) {
      finding.kernel = tree.name.text;
      if (options_.for_choreo && finding.code->finding_class == FindingClass::Portability) {
        finding.severity = Severity::Error;
      }
    }
    reporter_.findings.insert(reporter_.findings.end(), own.findings.begin(), own.findings.end());
    return prevents_lowering(own.findings) ? std::move(invalid) : std::move(lowered.kernel);
  }

 private:
  static void check_spellings(const ast::DialectMarks& marks, std::optional<Dialect> dialect,
                              Reporter& reporter) {
    const bool legacy = dialect == Dialect::Legacy;
    const std::optional<ast::Name>& foreign = legacy ? marks.current : marks.legacy;
    if (!foreign) return;
    Finding& finding = reporter.report(
        codes::kDialectMismatch, foreign->location,
        fmt::format("{} is not part of the {} dialect", foreign->text,
                    legacy ? "legacy" : "current"),
        "`wait` means different things in the two dialects, so a kernel must keep to one");
    if (!legacy && marks.current) {
      finding.related.push_back(
          {marks.current->location, marks.current->text + " belongs to the current dialect"});
    }
  }

  LoweredKernel lower(const ast::Kernel& tree, std::optional<Dialect> dialect) {
    LoweredKernel lowered = lower_kernel(tree, options_, dialect.value_or(Dialect::Current));
    std::optional<ast::Name> reason = tree.marks.legacy ? tree.marks.legacy : file_marks_.legacy;
    if (!dialect && lowered.loaded_b_operand) {
      reason = {"`mma.load` of a warpgroup's B operand", *lowered.loaded_b_operand};
      lowered = lower_kernel(tree, options_, Dialect::Legacy);
    }
    if (lowered.kernel.dialect == Dialect::Legacy && !options_.dialect &&
        !std::exchange(noted_legacy_, true)) {
      lowered.findings.emplace_back(
          codes::kLegacyDialect, reason->location,
          reason->text +
              " marks this as the legacy dialect of April 2026, in which `wait` also arrives");
      lowered.findings.back().hint = "`--dialect current` or `--dialect legacy` settles it";
    }
    return lowered;
  }

  const Options& options_;
  Reporter& reporter_;
  ast::DialectMarks file_marks_;
  bool noted_legacy_ = false;
};

void sort_and_merge(Findings& findings) {
  std::ranges::stable_sort(findings, {}, &Finding::location);
  std::set<std::tuple<Location, const Code*, std::string>> seen;
  std::erase_if(findings, [&](const Finding& finding) {
    return !seen.emplace(finding.location, finding.code, finding.message).second;
  });
}

}  // namespace

Compilation compile(Sources& sources, FileId file, const Options& options) {
  Reporter reporter;
  Preprocessed text = run_preprocessor(sources, file, options, reporter);
  // A failed `#error` guard or a broken directive leaves no kernel as its author meant it.
  const bool broken = has_errors(reporter.findings);
  if (text.kernels.empty() && !broken) {
    reporter.report(codes::kNoKernel, {file}, "the file holds no `__co__` function",
                    "a kernel begins with `__co__`, and must not be under a false `#if`");
  }
  Compilation result{.module = {.pieces = std::move(text.pieces)}};
  std::vector<ParsedKernel> kernels = parse_all(text, options.cancellation);
  Compiler compiler(options, reporter, marks_of_file(kernels));
  const std::vector<ir::Ignored> ignored = find_ignored(sources);
  for (ParsedKernel& parsed : kernels) {
    parsed.sound = parsed.sound && !broken;
    result.module.kernels.push_back(compiler.compile(parsed, result.printed));
    result.module.kernels.back().ignored = ignored;
  }
  result.findings = std::move(reporter.findings);
  sort_and_merge(result.findings);
  return result;
}

std::string preprocess(Sources& sources, FileId file, const Options& options, Findings& findings) {
  Reporter reporter;
  const Preprocessed text = run_preprocessor(sources, file, options, reporter);
  findings.insert(findings.end(), reporter.findings.begin(), reporter.findings.end());
  std::string output;
  for (const ir::Piece& piece : text.pieces) {
    output += piece.cpp;
    if (!piece.kernel) continue;
    uint32_t line = piece.location.line;
    for (const Token& token : text.kernels[*piece.kernel].tokens) {
      if (token.location < piece.location) continue;
      if (token.location.line > line) {
        output.append(std::min<uint32_t>(token.location.line - line, kMaxBlankLines), '\n');
        output.append(token.location.column - 1, ' ');
        line = token.location.line;
      } else if (token.spaced && token.location != piece.location) {
        output += ' ';
      }
      if (token.kind == TokenKind::IntrinsicPrefix) output += "#pragma croq intrinsic prefix ";
      if (token.kind == TokenKind::IntrinsicNamespace)
        output += "#pragma croq intrinsic namespace ";
      output += token.text;
    }
  }
  return output;
}

}  // namespace croq::frontend
