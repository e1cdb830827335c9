#include "frontend/lex/macros.h"

#include <algorithm>

#include <fmt/core.h>

namespace croq::frontend {
namespace {

constexpr int kMaxMacroDepth = 200;
constexpr std::string_view kVariadic = "__VA_ARGS__";

/// Tokens still to be read, last first. An `End` token marks where the newest open macro stops.
using Pending = Tokens;

class Expander {
 public:
  Expander(const Macros& macros, TextPool& pool, ExpansionBudget& budget, Reporter& reporter)
      : macros_(macros), pool_(pool), budget_(budget), reporter_(reporter) {}

  Tokens run(std::span<const Token> input) {
    Tokens output;
    Pending pending(input.rbegin(), input.rend());
    while (has_next(pending)) {
      if (++steps_ % kTokensPerPoll == 0) budget_.cancellation.throw_if_due();
      Token token = pending.back();
      pending.pop_back();
      const auto macro = token.kind == TokenKind::Word ? macros_.find(token.text) : macros_.end();
      const bool expands =
          macro != macros_.end() && std::ranges::find(open_, token.text) == open_.end() &&
          (!macro->second.takes_arguments || (has_next(pending) && pending.back().is("(")));
      if (expands) {
        replace(token, macro->second, pending);
        continue;
      }
      if (token.kind == TokenKind::Word && token.is("__LINE__")) {
        token.kind = TokenKind::Number;
        token.text = pool_.emplace_back(std::to_string(token.location.line));
      }
      output.push_back(token);
    }
    return output;
  }

 private:
  bool has_next(Pending& pending) {
    while (!pending.empty() && pending.back().kind == TokenKind::End) {
      pending.pop_back();
      open_.pop_back();
    }
    return !pending.empty();
  }

  void spend(size_t tokens, const Token& use) {
    budget_.tokens -= static_cast<int64_t>(tokens);
    if (budget_.tokens >= 0 && open_.size() + depth_ < kMaxMacroDepth) return;
    reporter_.fail(codes::kTooComplex, use.location,
                   fmt::format("macros expand to more than {} tokens or {} levels",
                               ExpansionBudget::kTokens, kMaxMacroDepth),
                   "name the parts with constants instead");
  }

  void replace(Token use, const Macro& macro, Pending& pending) {
    std::vector<Tokens> arguments;
    if (macro.takes_arguments) arguments = read_arguments(use, macro, pending);
    Tokens body = substitute(use, macro, arguments);
    if (macro.body.empty() && !macro.takes_arguments) {
      body.push_back({.kind = TokenKind::Number, .text = "1", .location = use.location});
    }
    for (Token& token : body) token.extent = use.extent;
    if (!body.empty()) body.front().spaced = use.spaced;
    spend(body.size() + 1, use);
    open_.push_back(use.text);
    pending.emplace_back();
    pending.insert(pending.end(), body.rbegin(), body.rend());
  }

  /// Stretches `use` to the closing parenthesis.
  std::vector<Tokens> read_arguments(Token& use, const Macro& macro, Pending& pending) {
    const size_t wanted = macro.parameters.size();
    const bool variadic = wanted > 0 && macro.parameters.back() == kVariadic;
    std::vector<Tokens> arguments(1);
    pending.pop_back();
    for (int depth = 0;; pending.pop_back()) {
      if (!has_next(pending)) {
        reporter_.fail(codes::kBadDirective, use.location,
                       fmt::format("the arguments of the macro `{}` have no `)`", use.text));
      }
      const Token& token = pending.back();
      depth += static_cast<int>(token.is("(")) - static_cast<int>(token.is(")"));
      if (depth < 0) break;
      if (depth == 0 && token.is(",") && !(variadic && arguments.size() == wanted)) {
        arguments.emplace_back();
      } else {
        spend(1, use);
        arguments.back().push_back(token);
      }
    }
    use.location.range.end = std::max(use.location.range.end, pending.back().location.range.end);
    use.extent.end = std::max(use.extent.end, pending.back().extent.end);
    pending.pop_back();
    if (wanted == 0 && arguments.size() == 1 && arguments[0].empty()) arguments.clear();
    if (variadic && arguments.size() + 1 == wanted) arguments.emplace_back();
    if (arguments.size() != wanted) {
      reporter_.fail(codes::kArgumentCount, use.location,
                     fmt::format("the macro `{}` takes {} arguments, not {}", use.text, wanted,
                                 arguments.size()));
    }
    return arguments;
  }

  Tokens substitute(const Token& use, const Macro& macro, const std::vector<Tokens>& arguments) {
    Tokens result;
    bool can_paste = false;
    for (size_t at = 0; at < macro.body.size(); ++at) {
      const Token& token = macro.body[at];
      if (token.is("##")) continue;
      const bool joins_left = at > 0 && macro.body[at - 1].is("##");
      const bool joins_right = at + 1 < macro.body.size() && macro.body[at + 1].is("##");
      Tokens part = {token};
      part.front().location = use.location;
      const auto parameter = std::ranges::find(macro.parameters, token.text);
      if (parameter != macro.parameters.end()) {
        part = arguments[parameter - macro.parameters.begin()];
        spend(part.size(), use);
        ++depth_;
        if (!joins_left && !joins_right) part = run(part);
        --depth_;
      }
      const bool pastes = joins_left && can_paste && !part.empty();
      if (pastes) paste(result.back(), part.front());
      result.insert(result.end(), part.begin() + (pastes ? 1 : 0), part.end());
      can_paste = !part.empty() || (joins_left && can_paste);
    }
    return result;
  }

  void paste(Token& left, const Token& right) {
    spend(left.text.size() + right.text.size(), left);
    const std::string& text = pool_.emplace_back(std::string(left.text).append(right.text));
    const Tokens joined = lex(text, left.location.file);
    if (joined.size() != 1) {
      reporter_.fail(codes::kBadDirective, left.location,
                     fmt::format("`##` makes `{}`, which is not one token", text));
    }
    left.kind = joined.front().kind;
    left.text = text;
  }

  const Macros& macros_;
  TextPool& pool_;
  ExpansionBudget& budget_;
  Reporter& reporter_;
  std::vector<std::string_view> open_;
  int depth_ = 0;
  size_t steps_ = 0;
};

}  // namespace

std::optional<Macro> parse_macro(std::span<const Token> rest) {
  Macro macro;
  size_t at = 0;
  if (!rest.empty() && rest[0].is("(") && !rest[0].spaced) {
    macro.takes_arguments = true;
    for (at = 1; at < rest.size() && !rest[at].is(")"); ++at) {
      if (rest[at].is(",")) continue;
      if (rest[at].kind != TokenKind::Word && !rest[at].is("...")) return std::nullopt;
      macro.parameters.push_back(rest[at].is("...") ? kVariadic : rest[at].text);
    }
    if (at++ == rest.size()) return std::nullopt;
  }
  macro.body.assign(rest.begin() + at, rest.end());
  return macro;
}

Tokens expand_macros(std::span<const Token> input, const Macros& macros, TextPool& pool,
                     ExpansionBudget& budget, Reporter& reporter) {
  return Expander(macros, pool, budget, reporter).run(input);
}

}  // namespace croq::frontend
