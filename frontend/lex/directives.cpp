#include "frontend/lex/directives.h"

#include <algorithm>

#include <fmt/core.h>

#include "frontend/lex/condition.h"
#include "support/error.h"

namespace croq::frontend {
namespace {

bool same_text(const Tokens& left, const Tokens& right) {
  return std::ranges::equal(left, right, {}, &Token::text, &Token::text);
}

}  // namespace

Directives::Directives(const Options& options, TextPool& pool, Reporter& reporter)
    : pool_(pool), reporter_(reporter), budget_{.cancellation = options.cancellation} {
  for (const std::string& option : options.defines) define_from_option(option);
  for (const std::string& option : options.overrides) {
    const size_t equals = option.find('=');
    overrides_[define_from_option(option)] =
        equals == std::string::npos ? "1" : option.substr(equals + 1);
  }
}

std::string_view Directives::define_from_option(const std::string& option) {
  std::string& text = pool_.emplace_back(option);
  const size_t equals = text.find('=');
  if (equals != std::string::npos) text[equals] = ' ';
  const Tokens tokens = lex(text, {});
  const bool named = !tokens.empty() && tokens[0].kind == TokenKind::Word && tokens[0].offset == 0;
  auto macro = named ? parse_macro(std::span(tokens).subspan(1)) : std::nullopt;
  if (!macro) throw UsageError(fmt::format("`-D {}` is not NAME or NAME=VALUE", option));
  macro->from_command_line = true;
  macros[tokens[0].text] = std::move(*macro);
  return tokens[0].text;
}

const std::string* Directives::override_of(std::string_view name) const {
  const auto found = overrides_.find(name);
  return found == overrides_.end() ? nullptr : &found->second;
}

Tokens Directives::expand(std::span<const Token> tokens, Reporter& reporter) {
  return expand_macros(tokens, macros, pool_, budget_, reporter);
}

std::optional<Location> Directives::close_down_to(size_t depth) {
  if (conditionals_.size() <= depth) return std::nullopt;
  const Location innermost = conditionals_.back().location;
  conditionals_.resize(depth);
  return innermost;
}

void Directives::handle(DirectiveLine line, bool in_header) {
  Reporter unheard;
  Reporter& reporter = in_header ? unheard : reporter_;
  const Token& word = line.front();
  if (word.is("if") || word.is("ifdef") || word.is("ifndef")) {
    Conditional conditional{.location = word.location, .finished = true};
    if (active()) conditional.finished = conditional.active = test(line, conditional, reporter);
    conditionals_.push_back(conditional);
  } else if (word.is("elif") || word.is("else") || word.is("endif")) {
    branch(line, reporter);
  } else if (!active()) {
    return;
  } else if (word.is("define")) {
    define(line, reporter);
  } else if (word.is("undef") && line.size() > 1 && override_of(line[1].text) == nullptr) {
    macros.erase(line[1].text);
  } else if (word.is("error")) {
    raise_error(line, reporter);
    // Its condition may rest on a macro of the standard library.
    for (Finding& finding : unheard.findings) {
      finding.severity = Severity::Note;
      reporter_.findings.push_back(std::move(finding));
    }
  }
}

void Directives::define(DirectiveLine line, Reporter& reporter) {
  const bool named = line.size() > 1 && line[1].kind == TokenKind::Word;
  auto macro = named ? parse_macro(line.subspan(2)) : std::nullopt;
  if (!macro) {
    // Every compiler refuses one with no name, so that is an error in a header too.
    (named ? reporter : reporter_)
        .report(codes::kBadDirective, line[0].location, "this `#define` is malformed",
                "write `#define NAME VALUE` or `#define NAME(a, b) VALUE`");
    return;
  }
  const std::string_view name = line[1].text;
  if (override_of(name) != nullptr) return;
  Macro& entry = macros[name];
  if (entry.from_command_line && !same_text(entry.body, macro->body)) {
    reporter.report(codes::kDefineReplaced, line[1].location,
                    fmt::format("this definition replaces `-D {}`", name),
                    fmt::format("put it between `#ifndef {}` and `#endif`", name));
  }
  entry = std::move(*macro);
  entry.location = line[1].location;
}

void Directives::branch(DirectiveLine line, Reporter& reporter) {
  const Token& word = line.front();
  if (conditionals_.empty() || (conditionals_.back().seen_else && !word.is("endif"))) {
    reporter.report(codes::kBadDirective, word.location,
                    fmt::format("this `#{}` belongs to no `#if`", word.text));
    return;
  }
  if (word.is("endif")) return conditionals_.pop_back();
  Conditional& conditional = conditionals_.back();
  conditional.seen_else = word.is("else");
  conditional.active =
      !conditional.finished && (conditional.seen_else || test(line, conditional, reporter));
  conditional.finished = conditional.finished || conditional.active;
}

bool Directives::is_defined(const Token& name, Conditional& conditional) const {
  const bool defined = macros.contains(name.text) || name.is("__has_include");
  if (!defined && (name.text.starts_with('_') || has_unread_header_)) conditional.doubtful = true;
  return defined;
}

bool Directives::test(DirectiveLine line, Conditional& conditional, Reporter& reporter) {
  const Token& word = line.front();
  if (line.size() > 1 && (word.is("ifdef") || word.is("ifndef"))) {
    return is_defined(line[1], conditional) == word.is("ifdef");
  }
  Tokens tokens;
  for (size_t at = 1; at < line.size(); ++at) {
    tokens.push_back(line[at]);
    if (!line[at].is("defined") || at + 1 == line.size()) continue;
    const bool enclosed = line[at + 1].is("(") && at + 3 < line.size() && line[at + 3].is(")");
    tokens.back().kind = TokenKind::Number;
    tokens.back().text = is_defined(line[at + (enclosed ? 2 : 1)], conditional) ? "1" : "0";
    at += enclosed ? 3 : 1;
  }
  try {
    tokens = expand(tokens, reporter);
  } catch (const Abandoned&) {
    return false;
  }
  for (const Token& token : tokens) {
    if (token.kind == TokenKind::Word) is_defined(token, conditional);
  }
  const auto value = evaluate_condition(tokens);
  if (!value && !conditional.doubtful) {
    reporter.report(codes::kBadDirective, word.location,
                    fmt::format("the condition of this `#{}` has no integer value", word.text),
                    "look for a missing operand or a division by zero");
  }
  return value.value_or(0) != 0;
}

void Directives::raise_error(DirectiveLine line, Reporter& reporter) const {
  if (std::ranges::any_of(conditionals_, &Conditional::doubtful)) return;
  std::string message = "#error";
  for (const Token& token : line.subspan(1)) {
    message.append(token.spaced ? " " : "").append(token.text);
  }
  Finding& finding = reporter.report(codes::kErrorDirective, line[0].location, std::move(message));
  if (conditionals_.empty()) return;
  finding.related.push_back({conditionals_.back().location, "reached through this condition"});
}

}  // namespace croq::frontend
