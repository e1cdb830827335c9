#include "frontend/lex/condition.h"

#include <algorithm>
#include <array>

#include "ir/arithmetic.h"

namespace croq::frontend {
namespace {

using ir::Op;

struct Operator {
  std::string_view text;
  int level;
  Op op;
};

constexpr std::array<Operator, 18> kOperators{{
    {"||", 1, Op::Or},
    {"&&", 2, Op::And},
    {"|", 3, Op::BitOr},
    {"^", 4, Op::BitXor},
    {"&", 5, Op::BitAnd},
    {"==", 6, Op::Equal},
    {"!=", 6, Op::NotEqual},
    {"<", 7, Op::Less},
    {"<=", 7, Op::LessEqual},
    {">", 7, Op::Greater},
    {">=", 7, Op::GreaterEqual},
    {"<<", 8, Op::ShiftLeft},
    {">>", 8, Op::ShiftRight},
    {"+", 9, Op::Add},
    {"-", 9, Op::Sub},
    {"*", 10, Op::Mul},
    {"/", 10, Op::Div},
    {"%", 10, Op::Rem},
}};
constexpr int kMaxDepth = 400;

/// A value is absent after a division by zero, which matters only if the result needs it.
using Value = std::optional<int64_t>;

Value combine(Op op, Value left, Value right) {
  if (!left) return std::nullopt;
  if (op == Op::And && *left == 0) return 0;
  if (op == Op::Or && *left != 0) return 1;
  if (!right) return std::nullopt;
  if (op == Op::And || op == Op::Or) return *right != 0;
  const ir::IntegerResult result = ir::apply_integer(op, ir::Type::S64, *left, *right);
  return result.divided_by_zero ? Value() : result.value;
}

class Evaluator {
 public:
  explicit Evaluator(std::span<const Token> tokens) : rest_(tokens) {}

  Value run() {
    const Value value = conditional(0);
    return malformed_ || !rest_.empty() ? std::nullopt : value;
  }

 private:
  bool accept(std::string_view text) {
    if (rest_.empty() || !rest_.front().is(text)) return false;
    rest_ = rest_.subspan(1);
    return true;
  }

  void expect(std::string_view text) { malformed_ = !accept(text) || malformed_; }

  Value conditional(int depth) {
    const Value condition = binary(1, depth);
    if (malformed_ || !accept("?")) return condition;
    const Value if_true = conditional(depth + 1);
    expect(":");
    const Value if_false = conditional(depth + 1);
    if (!condition) return std::nullopt;
    return *condition != 0 ? if_true : if_false;
  }

  Value binary(int level, int depth) {
    Value left = unary(depth);
    while (!rest_.empty() && !malformed_) {
      const auto* found = std::ranges::find(kOperators, rest_.front().text, &Operator::text);
      if (found == kOperators.end() || found->level < level) break;
      rest_ = rest_.subspan(1);
      left = combine(found->op, left, binary(found->level + 1, depth + 1));
    }
    return left;
  }

  Value unary(int depth) {
    malformed_ = malformed_ || rest_.empty() || depth > kMaxDepth;
    if (malformed_) return std::nullopt;
    if (accept("!")) return combine(Op::Equal, unary(depth + 1), 0);
    if (accept("~")) return combine(Op::BitXor, unary(depth + 1), -1);
    if (accept("-")) return combine(Op::Sub, 0, unary(depth + 1));
    if (accept("+")) return unary(depth + 1);
    if (accept("(")) {
      const Value inner = conditional(depth + 1);
      expect(")");
      return inner;
    }
    const Token token = rest_.front();
    rest_ = rest_.subspan(1);
    if (token.kind == TokenKind::Word) {
      skip_arguments();
      return token.is("true") ? 1 : 0;
    }
    if (token.kind == TokenKind::Character) return token.text[1];
    const auto number = token.kind == TokenKind::Number ? number_value(token.text) : std::nullopt;
    malformed_ = !number || ir::is_float(number->type);
    return malformed_ ? Value() : number->integer;
  }

  void skip_arguments() {
    if (!accept("(")) return;
    for (int open = 1; open > 0 && !rest_.empty(); rest_ = rest_.subspan(1)) {
      open += static_cast<int>(rest_.front().is("(")) - static_cast<int>(rest_.front().is(")"));
    }
  }

  std::span<const Token> rest_;
  bool malformed_ = false;
};

}  // namespace

std::optional<int64_t> evaluate_condition(std::span<const Token> tokens) {
  return Evaluator(tokens).run();
}

}  // namespace croq::frontend
