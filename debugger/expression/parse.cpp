#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "debugger/expression/expression.h"
#include "frontend/lex/token.h"
#include "support/error.h"

namespace croq::debugger {
namespace {

using Kind = Expression::Kind;
using frontend::TokenKind;

/// It bounds the depth of the tree too, and so the stack that evaluating it takes.
constexpr size_t kMaxTokens = 500;

/// Loosest first. As in the language, the bitwise operators bind tighter than `*`.
constexpr std::array<std::array<std::string_view, 4>, 9> kLevels = {{
    {"||"},
    {"&&"},
    {"==", "!="},
    {"<", "<=", ">", ">="},
    {"<<", ">>"},
    {"+", "-"},
    {"*", "/", "%"},
    {"&", "^", "|"},
    {"#"},
}};
constexpr size_t kSumLevel = 5;
constexpr size_t kBitwiseLevel = 7;

template <typename... Operands>
Expression node(Kind kind, std::string_view text, Operands... operands) {
  Expression made{kind, std::string(text)};
  (made.operands.push_back(std::move(operands)), ...);
  return made;
}

Expression literal(ir::Type type, interp::Scalar value) {
  return {.kind = Kind::Literal, .literal = {type, value}};
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(frontend::lex(text, {})) {
    if (tokens_.empty() || tokens_.back().kind != TokenKind::End) tokens_.emplace_back();
    if (tokens_.size() > kMaxTokens) throw UsageError("the expression is too long");
  }

  Expression whole() {
    Expression expression = conditional();
    if (peek().kind != TokenKind::End) fail("an operator");
    return expression;
  }

 private:
  const frontend::Token& peek() const { return tokens_[at_]; }

  bool accept(std::string_view spelling) {
    if (!peek().is(spelling)) return false;
    ++at_;
    return true;
  }

  void expect(std::string_view spelling) {
    if (!accept(spelling)) fail(fmt::format("`{}`", spelling));
  }

  [[noreturn]] void fail(std::string_view wanted) const {
    throw UsageError(peek().kind == TokenKind::End
                         ? fmt::format("expected {} at the end of the expression", wanted)
                         : fmt::format("expected {} before `{}`", wanted, peek().text));
  }

  Expression conditional() {
    Expression condition = binary(0);
    if (!accept("?")) return condition;
    Expression if_true = conditional();
    expect(":");
    return node(Kind::Conditional, "", std::move(condition), std::move(if_true), conditional());
  }

  /// Takes operators of level `least` and tighter.
  Expression binary(size_t least) {
    Expression left = unary();
    while (peek().kind == TokenKind::Symbol && !(in_bars_ && peek().is("|"))) {
      const std::string_view symbol = peek().text;
      const auto level = std::ranges::find_if(
          kLevels, [&](const auto& symbols) { return std::ranges::count(symbols, symbol) > 0; });
      if (level == kLevels.end() || level < kLevels.begin() + least) break;
      ++at_;
      left = node(Kind::Binary, symbol, std::move(left), binary(level - kLevels.begin() + 1));
    }
    return left;
  }

  Expression unary() {
    if (accept("!")) return node(Kind::Unary, "!", binary(kBitwiseLevel));
    for (const std::string_view symbol : {"-", "~", "#"}) {
      if (accept(symbol)) return node(Kind::Unary, symbol, unary());
    }
    Expression value = primary();
    while (peek().is("[") || peek().is(".")) value = postfix(std::move(value));
    return value;
  }

  Expression postfix(Expression value) {
    if (accept("[")) return with_arguments(node(Kind::Member, "at", std::move(value)), "]");
    expect(".");
    if (peek().kind != TokenKind::Word) fail("a name");
    Expression member = node(Kind::Member, tokens_[at_++].text, std::move(value));
    return accept("(") ? with_arguments(std::move(member), ")") : member;
  }

  Expression with_arguments(Expression callee, std::string_view closer) {
    do {
      callee.operands.push_back(argument(closer));
    } while (accept(","));
    expect(closer);
    return callee;
  }

  Expression argument(std::string_view closer) {
    if (accept("_")) return node(Kind::Range, "", Expression(), Expression());
    Expression first = peek().is(":") ? Expression() : conditional();
    if (!accept(":")) return first;
    return node(Kind::Range, "", std::move(first),
                peek().is(",") || peek().is(closer) ? Expression() : conditional());
  }

  Expression primary() {
    if (accept("(")) {
      Expression inner = conditional();
      expect(")");
      return inner;
    }
    if (accept("|")) {
      const bool outer = std::exchange(in_bars_, true);
      Expression inner = binary(kSumLevel);
      in_bars_ = outer;
      expect("|");
      return node(Kind::Unary, "|", std::move(inner));
    }
    if (peek().kind == TokenKind::Number) return number(tokens_[at_++].text);
    const std::string sigil = accept("$") ? "$" : "";
    if (peek().kind != TokenKind::Word) fail("a value");
    const std::string word = sigil + std::string(tokens_[at_++].text);
    if (word == "true" || word == "false") return literal(ir::Type::Bool, {word == "true" ? 1 : 0});
    if (word == "inf")
      return literal(ir::Type::F32, {.real = std::numeric_limits<double>::infinity()});
    return accept("(") ? with_arguments(node(Kind::Call, word), ")") : node(Kind::Name, word);
  }

  static Expression number(std::string_view text) {
    const auto value = frontend::number_value(text);
    if (!value) throw UsageError(fmt::format("`{}` is not a number", text));
    return literal(value->type, ir::is_float(value->type) ? interp::Scalar{.real = value->real}
                                                          : interp::Scalar{value->integer});
  }

  frontend::Tokens tokens_;
  size_t at_ = 0;
  bool in_bars_ = false;
};

}  // namespace

Expression parse_expression(std::string_view text) { return Parser(text).whole(); }

}  // namespace croq::debugger
