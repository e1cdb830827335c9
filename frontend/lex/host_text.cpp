#include "frontend/lex/host_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace croq::frontend {
namespace {

/// More than any real `parallel` has before its `by`.
constexpr size_t kMaxLookahead = 32;
constexpr size_t kMaxMacroDepth = 64;

/// No C++ declaration begins with one of these, unless it is a name of the author's own.
constexpr std::array<std::string_view, 12> kStatementWords = {
    "if",    "else",    "while",   "return", "break",  "continue",
    "yield", "foreach", "println", "print",  "assert", "inthreads"};

bool is_word(const Token& token) { return token.kind == TokenKind::Word; }

/// `parallel ... by`, which is no C++ wherever it stands.
bool begins_launch(std::span<const Token> ahead) {
  if (!ahead[0].is("parallel")) return false;
  for (size_t at = 1; at + 1 < std::min(ahead.size(), kMaxLookahead); ++at) {
    if (ahead[at].is(";")) return false;
    const Token& next = ahead[at + 1];
    const bool has_bound = is_word(next) || next.kind == TokenKind::Number ||
                           ((next.is("[") || next.is("(")) && next.spaced);
    if (ahead[at].is("by")) return has_bound;
  }
  return false;
}

/// Whether it cannot begin a declaration, the only thing that C++ allows outside a function.
bool begins_statement(std::span<const Token> ahead, const Macros& macros) {
  if (ahead.size() < 3 || !is_word(ahead[0]) || macros.contains(ahead[0].text)) return false;
  if (ahead[1].is("::")) return false;
  return std::ranges::count(kStatementWords, ahead[0].text) > 0 || ahead[1].is(".") ||
         ahead[1].is("=");
}

/// Whether each `}` is on the line of its `{`, or on one that is indented alike.
bool braces_line_up(std::span<const Token> tokens) {
  std::vector<uint32_t> open;
  uint32_t indent = 0;
  for (const Token& token : tokens) {
    if (token.starts_line) indent = token.location.column;
    if (token.is("{")) open.push_back(indent);
    if (!token.is("}") || open.empty()) continue;
    if (open.back() != indent) return false;
    open.pop_back();
  }
  return true;
}

}  // namespace

void HostText::read(std::span<const Token> ahead, const Macros& macros) {
  const Token& token = ahead[0];
  const bool beside_kernel = kernel_end_ && open_.size() == kernel_depth_;
  if (starts_statement_ &&
      (begins_launch(ahead) || (beside_kernel && begins_statement(ahead, macros)))) {
    complain(beside_kernel ? codes::kUnmatchedBrace : codes::kOutsideKernel, token.location,
             fmt::format("this `{}` statement is outside any kernel", token.text),
             beside_kernel ? "a `}` too many has ended the kernel early"
                           : "begin its function with `__co__`, written out and not by a macro");
  }
  // `struct S {} s = {};` goes on after its brace.
  starts_statement_ = token.is(";") || token.is("{") ||
                      (token.is("}") && ahead.size() > 2 && !ahead[2].is("=")) ||
                      (token.is("]") && ahead.size() > 1 && ahead[1].is("parallel"));
  // Choreo takes a spare `}` as the last word of a file, where it has moved no statement.
  const bool is_spare = std::exchange(after_tidy_kernel_, false) && ahead.size() == 1 && !mistake_;
  count_braces(token, token.location, macros);
  if (is_spare && mistake_) mistake_->severity = Severity::Warning;
}

void HostText::kernel_ended(std::span<const Token> kernel) {
  kernel_end_ = kernel.back().location;
  after_tidy_kernel_ = braces_line_up(kernel.first(kernel.size() - 1));
  kernel_depth_ = open_.size();
  starts_statement_ = true;
}

void HostText::count_braces(const Token& token, Location location, const Macros& macros) {
  if (token.is("{")) {
    open_.push_back(location);
  } else if (token.is("}") && open_.empty()) {
    complain(codes::kUnmatchedBrace, location, "this `}` closes nothing",
             "remove it, or the `}` too many that comes before it");
  } else if (token.is("}")) {
    open_.pop_back();
    kernel_depth_ = std::min(kernel_depth_, open_.size());
  } else if (const auto macro = macros.find(token.text);
             macro != macros.end() && expanding_.size() < kMaxMacroDepth &&
             std::ranges::count(expanding_, token.text) == 0) {
    expanding_.push_back(token.text);
    for (const Token& part : macro->second.body) {
      if (++expanded_tokens_ > ExpansionBudget::kTokens) break;
      count_braces(part, location, macros);
    }
    expanding_.pop_back();
  }
}

void HostText::complain(const Code& code, Location location, std::string message,
                        std::string hint) {
  if (mistake_) return;
  mistake_.emplace(code, location, std::move(message)).hint = std::move(hint);
  if (kernel_end_ && &code == &codes::kUnmatchedBrace && *kernel_end_ < location)
    mistake_->related.push_back({*kernel_end_, "the kernel before it ends here"});
}

void HostText::finish(bool is_header, Reporter& reporter) {
  if (!open_.empty())
    complain(codes::kUnmatchedBrace, open_.back(), "this `{` is never closed", "add the `}`");
  if (!mistake_ || (is_header && !kernel_end_ && mistake_->code == &codes::kUnmatchedBrace)) return;
  reporter.findings.push_back(std::move(*mistake_));
}

}  // namespace croq::frontend
