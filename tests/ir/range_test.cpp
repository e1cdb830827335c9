// The analyses against `apply_integer`, on seeded random expressions.

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "ir/analysis/facts.h"
#include "ir/arithmetic.h"
#include "ir/builder.h"
#include "ir/print.h"
#include "ir/query.h"

namespace croq::ir {
namespace {

constexpr std::array kTypes = {Type::S32, Type::U32, Type::S64, Type::U64};
constexpr int kPoints = 24;

class RandomExpressions : public testing::Test {
 protected:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  /// Near zero or a power of two, where results begin to wrap.
  int64_t notable(Type type) {
    const uint64_t size = below(3) == 0 ? below(40) : (uint64_t{1} << below(64)) + below(3) - 1;
    return wrap(type, static_cast<int64_t>(below(4) == 0 ? 0 - size : size));
  }

  ExprId leaf(Type type) {
    if (below(3) == 0) return kernel_.exprs.add({.type = type, .integer = notable(type)});
    const int64_t step = int64_t{1} << below(4);
    const auto [low, high] = std::minmax({notable(type) & -step, notable(type) & -step});
    bounds_.push_back({{low, high}, step});
    for (int64_t& value : values_.emplace_back()) {
      const int64_t inside = std::uniform_int_distribution<int64_t>(low, high)(random_);
      value = std::array{low, high, inside, std::clamp(notable(type), low, high)}[below(4)] & -step;
    }
    return build_.variable(kernel_.variables.add({"v", type}));
  }

  ExprId node(Op op, Type type, std::vector<ExprId> operands) {
    return kernel_.exprs.add({.op = op, .type = type, .operands = std::move(operands)});
  }

  ExprId expression(Type type, int depth) {
    if (depth == 0) return leaf(type);
    const auto operand = [&](Type of) { return expression(of, static_cast<int>(below(depth))); };
    const auto among = [&](Op first, Op last) {
      const int start = static_cast<int>(first);
      return static_cast<Op>(start + below(static_cast<int>(last) - start + 1));
    };
    const Type other = kTypes[below(kTypes.size())];
    switch (below(10)) {
      case 0: return node(Op::Cast, type, {operand(other)});
      case 1: {
        const Type narrow = std::array{Type::S8, Type::U16, Type::U4}[below(3)];
        return node(Op::Cast, type, {node(Op::Cast, narrow, {operand(other)})});
      }
      case 2: {
        const ExprId test =
            node(among(Op::Equal, Op::GreaterEqual), Type::Bool, {operand(other), operand(other)});
        return node(Op::Select, type, {test, operand(type), operand(type)});
      }
      default: break;
    }
    const Op op = among(Op::Add, Op::ShiftRight);
    if (op == Op::BitNot) return node(op, type, {operand(type)});
    return node(op, type, {operand(type), operand(type)});
  }

  std::optional<int64_t> evaluate(ExprId id, int point) {
    return evaluate_integer(
        kernel_, id, [&](const Expr& expr) { return values_[expr.variable.index()][point]; });
  }

  Kernel kernel_;
  Builder build_{kernel_};
  std::vector<Bounds> bounds_;
  std::vector<std::array<int64_t, kPoints>> values_;
  std::mt19937_64 random_{15};
};

TEST_F(RandomExpressions, StayWithinTheirBoundsAndWrapOnlyWhereThatIsForeseen) {
  for (int trial = 0; trial < 12000; ++trial) expression(kTypes[below(kTypes.size())], 3);
  RangeAnalysis analysis(kernel_, [&](ExprId id) {
    const VariableId variable = kernel_[id].variable;
    return variable ? std::optional(bounds_[variable.index()]) : std::nullopt;
  });
  int narrow = 0;
  for (const ExprId id : kernel_.exprs.ids()) {
    const Expr& expr = kernel_[id];
    if (expr.operands.empty()) continue;
    const Bounds bounds = analysis.of(id);
    narrow += bounds.range != range_of(expr.type) ? 1 : 0;
    for (int point = 0; point < kPoints; ++point) {
      const auto value = evaluate(id, point);
      if (!value) continue;
      bool wraps = expr.op == Op::Cast && evaluate(expr.operands[0], point) != value;
      if (expr.op != Op::Cast && expr.type == Type::S32 && expr.operands.size() == 2) {
        wraps = apply_integer(expr.op, expr.type, *evaluate(expr.operands[0], point),
                              *evaluate(expr.operands[1], point))
                    .overflowed;
      }
      if (*value < bounds.range.low || *value > bounds.range.high ||
          *value % bounds.alignment != 0 || (wraps && !bounds.may_wrap)) {
        FAIL() << name_of(expr.type) << " " << to_string(kernel_, id) << " is " << *value;
      }
    }
  }
  EXPECT_GT(narrow, 10000);
}

/// One mutable counter, stepped in a loop of `trips`.
Range counter_range(int64_t trips, int64_t step, int64_t modulus = 0) {
  Kernel kernel;
  Builder build(kernel);
  const VariableId count = kernel.variables.add({"count", Type::S32, VariableKind::Mutable});
  const VariableId index = kernel.variables.add({"i", Type::S32, VariableKind::LoopIndex});
  ExprId next = build.binary(Op::Add, build.variable(count), build.integer(step));
  if (modulus != 0) next = build.binary(Op::Rem, next, build.integer(modulus));
  const Region body = {kernel.stmts.add({Assign{count, next}})};
  kernel.body = {kernel.stmts.add({Assign{count, build.integer(0)}}),
                 kernel.stmts.add({For{index, build.integer(0), build.integer(trips), 1, body}})};
  return Facts(kernel).range(count);
}

TEST(Facts, BoundACounterOnlyIfItsLoopsEndBeforeItWraps) {
  EXPECT_EQ(counter_range(1000, 3), (Range{0, 3000}));
  EXPECT_EQ(counter_range(1000, -3), (Range{-3000, 0}));
  EXPECT_EQ(counter_range(INT32_MAX, 1), (Range{0, INT32_MAX}));
  EXPECT_EQ(counter_range(INT32_MAX, 2), range_of(Type::S32));
  EXPECT_EQ(counter_range(INT32_MAX, 2, 5), (Range{0, 4}));
}

}  // namespace
}  // namespace croq::ir
