#include "frontend/frontend.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "frontend/contract/contract.h"
#include "frontend/ignored.h"
#include "frontend/kernel.h"
#include "frontend/lex/preprocessor.h"
#include "frontend/syntax/parser.h"
#include "support/ranges.h"
#include "support/text.h"

namespace croq::frontend {
namespace {

using ir::Dialect;

/// Bounds what a `#line` can make `-E` write.
constexpr uint32_t kMaxBlankLines = 1000;

struct ParsedKernel {
  ast::Kernel tree;
  std::vector<Tokens> clauses;
  Findings findings;
  /// Whether the text is what its author meant: no macro or directive has failed.
  bool is_intact = false;
};

std::vector<ParsedKernel> parse_all(const Preprocessed& text, const Cancellation& cancellation) {
  std::vector<ParsedKernel> kernels;
  for (const KernelText& kernel : text.kernels) {
    cancellation.throw_if_due();
    Reporter reporter;
    ParsedKernel& parsed = kernels.emplace_back(
        ParsedKernel{parse_kernel(kernel.tokens, reporter, cancellation), kernel.clauses});
    // After a macro that failed, syntax errors would only be echoes.
    if (kernel.complete) parsed.findings = std::move(reporter.findings);
    parsed.is_intact = kernel.complete;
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

/// What did parse of a line with a syntax error is likely to be unfinished.
void drop_findings_on_lines_of(const Findings& syntax, Findings& findings) {
  std::set<uint32_t> lines;
  for (const Finding& finding : syntax) {
    if (finding.severity == Severity::Error) lines.insert(finding.location.line);
  }
  std::erase_if(findings,
                [&](const Finding& finding) { return lines.contains(finding.location.line); });
}

bool is_wanted(const ast::Kernel& kernel, const Options& options) {
  return options.kernel.empty() || options.kernel == kernel.name.text;
}

class Compiler {
 public:
  Compiler(const Options& options, Reporter& reporter, ast::DialectMarks marks)
      : options_(options), reporter_(reporter), file_marks_(std::move(marks)) {}

  ir::Kernel compile(ParsedKernel& parsed, Compilation& result) {
    const ast::Kernel& tree = parsed.tree;
    ir::Kernel invalid{.name = tree.name.text, .location = tree.name.location, .valid = false};
    if (!is_wanted(tree, options_)) return invalid;
    Reporter own{std::move(parsed.findings)};
    const std::optional<Dialect> dialect =
        options_.dialect ? options_.dialect : dialect_of(tree.marks, file_marks_);
    const bool has_syntax_error = has_errors(own.findings);
    if (parsed.is_intact && !has_syntax_error) check_spellings(tree.marks, dialect, own);
    LoweredKernel lowered{invalid};
    if (parsed.is_intact && has_syntax_error) {
      lowered = in_dialect(check_broken_kernel, tree, dialect);
      drop_findings_on_lines_of(own.findings, lowered.findings);
    } else if (parsed.is_intact && !has_errors(own.findings)) {
      lowered = in_dialect(lower_kernel, tree, dialect);
      if (!prevents_lowering(lowered.findings)) add_preconditions(parsed, lowered, own);
      note_legacy(tree, lowered);
    }
    if (options_.index_symbols)
      add_symbols(parsed, dialect.value_or(lowered.kernel.dialect), result.index);
    result.printed += lowered.printed;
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

  /// Where no spelling settles the dialect, lowering may.
  LoweredKernel in_dialect(decltype(lower_kernel)& lower, const ast::Kernel& tree,
                           std::optional<Dialect> dialect) const {
    LoweredKernel lowered = lower(tree, options_, dialect.value_or(Dialect::Current));
    const std::optional<Location> operand = dialect ? std::nullopt : lowered.loaded_b_operand;
    if (operand) lowered = lower(tree, options_, Dialect::Legacy);
    lowered.loaded_b_operand = operand;
    return lowered;
  }

  /// The preconditions settle the types and ranges of dimensions, so they may need a new lowering.
  void add_preconditions(const ParsedKernel& parsed, LoweredKernel& lowered, Reporter& own) const {
    add_contract(lowered.kernel, parsed.clauses, own);
    if (prevents_lowering(own.findings)) return;
    if (const StatedSizes stated = stated_sizes(lowered.kernel); !stated.empty()) {
      LoweredKernel again =
          lower_kernel_with(stated, parsed.tree, options_, lowered.kernel.dialect);
      again.loaded_b_operand = lowered.loaded_b_operand;
      lowered = std::move(again);
      if (prevents_lowering(lowered.findings)) return;
      add_contract(lowered.kernel, parsed.clauses, own);
    }
    apply_stated_sizes(lowered.kernel, own);
  }

  void note_legacy(const ast::Kernel& tree, LoweredKernel& lowered) {
    if (lowered.kernel.dialect != Dialect::Legacy || options_.dialect ||
        std::exchange(noted_legacy_, true))
      return;
    std::optional<ast::Name> reason = tree.marks.legacy ? tree.marks.legacy : file_marks_.legacy;
    if (lowered.loaded_b_operand)
      reason = {"`mma.load` of a warpgroup's B operand", *lowered.loaded_b_operand};
    lowered.findings.emplace_back(
        codes::kLegacyDialect, reason->location,
        reason->text +
            " marks this as the legacy dialect of April 2026, in which `wait` also arrives");
    lowered.findings.back().hint = "`--dialect current` or `--dialect legacy` settles it";
  }

  void add_symbols(const ParsedKernel& parsed, Dialect dialect, SymbolIndex& index) const {
    const SymbolId kernel(index.symbols.size());
    std::vector<IndexedSymbol> symbols = index_kernel(parsed.tree, options_, dialect);
    index_contract(symbols, parsed.clauses);
    for (IndexedSymbol& symbol : symbols) {
      if (symbol.kind != SymbolKind::Kernel) symbol.kernel = kernel;
      index.symbols.push_back(std::move(symbol));
    }
  }

  const Options& options_;
  Reporter& reporter_;
  ast::DialectMarks file_marks_;
  bool noted_legacy_ = false;
};

/// A syntax error may be a brace too many or too few, which also ends its kernel early. The rest of
/// that kernel, found among the C++ before the next, is then no second mistake.
void drop_echoes_of_braces(const std::vector<ParsedKernel>& kernels, const Options& options,
                           Findings& findings) {
  std::erase_if(findings, [&](const Finding& finding) {
    if (finding.code != &codes::kUnmatchedBrace && finding.code != &codes::kOutsideKernel)
      return false;
    const auto before =
        std::find_if(kernels.rbegin(), kernels.rend(), [&](const ParsedKernel& kernel) {
          const Location place = kernel.tree.name.location;
          return place.file == finding.location.file && place < finding.location;
        });
    return before != kernels.rend() && is_wanted(before->tree, options) &&
           has_errors(before->findings);
  });
}

/// A name that comes from the body of a macro cannot be respelled where the macro is used.
void drop_respellings_of_macros(Findings& findings, const Sources& sources) {
  for (Finding& finding : findings) {
    if (finding.code != &codes::kUnknownName || finding.fixes.empty()) continue;
    const std::string_view written =
        text_in(sources[finding.location.file], finding.location.range);
    if (!finding.message.starts_with(fmt::format("`{}`", written))) finding.fixes.clear();
  }
}

void sort_and_merge(Findings& findings) {
  std::ranges::stable_sort(findings, {}, &Finding::location);
  std::set<std::tuple<Location, const Code*, std::string>> seen;
  std::erase_if(findings, [&](const Finding& finding) {
    return !seen.emplace(finding.location, finding.code, finding.message).second;
  });
}

/// Whether it has macros alone, and so has not merely lost or misspelt a kernel.
bool is_header(std::string_view text) {
  bool defines = false;
  bool continues = false;
  for (const std::string_view whole : split(text, '\n')) {
    const std::string_view line = trim(whole);
    const bool is_directive = continues || line.starts_with('#');
    const bool is_comment =
        line.starts_with("//") || line.starts_with("/*") || line.starts_with('*');
    if (!is_directive && !is_comment && !line.empty()) return false;
    if (line.starts_with('#') && trim(line.substr(1)).starts_with("include")) return false;
    defines |= line.starts_with("#define");
    continues = is_directive && line.ends_with('\\');
  }
  return defines;
}

}  // namespace

Compilation compile(Sources& sources, FileId file, const Options& options) {
  Reporter reporter;
  Preprocessed text = run_preprocessor(sources, file, options, reporter);
  // A failed `#error` guard or a broken directive leaves no kernel as its author meant it.
  const bool broken = has_errors(reporter.findings);
  if (text.kernels.empty() && !broken && options.allows_header && is_header(sources[file].text())) {
    reporter.report(codes::kNoKernel, {file}, "the file defines macros, and no `__co__` function");
    reporter.findings.back().severity = Severity::Note;
  } else if (text.kernels.empty() && !broken) {
    reporter.report(codes::kNoKernel, {file}, "the file holds no `__co__` function",
                    "a kernel begins with `__co__`, and must not be under a false `#if`");
  }
  Compilation result{.module = {.pieces = std::move(text.pieces)}};
  std::vector<ParsedKernel> kernels = parse_all(text, options.cancellation);
  drop_echoes_of_braces(kernels, options, reporter.findings);
  result.index.symbols = std::move(text.macros);
  Compiler compiler(options, reporter, marks_of_file(kernels));
  const std::vector<ir::Ignored> ignored = find_ignored(sources);
  for (ParsedKernel& parsed : kernels) {
    parsed.is_intact = parsed.is_intact && !broken;
    result.module.kernels.push_back(compiler.compile(parsed, result));
    result.module.kernels.back().ignored = ignored;
  }
  result.findings = std::move(reporter.findings);
  sort_and_merge(result.findings);
  drop_respellings_of_macros(result.findings, sources);
  finish_index(result.index, sources);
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
