#include "ir/analysis/exact.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/query.h"

namespace croq::ir {
namespace {

/// A sum of terms up to `kLargest` is off by far less than `kSmall`, so a rough value within
/// `kSmall` belongs to an `S64`, and one beyond it has the right sign.
constexpr double kLargest = 0x1p100;
constexpr double kSmall = 0x1p62;

}  // namespace

ExactBuilder::ExactBuilder(Kernel& kernel, Facts& facts)
    : kernel_(kernel), build_(kernel), facts_(facts), limits_(build_.boolean(true)) {}

ExactBuilder::Number ExactBuilder::number(ExprId integer) {
  const ExprId low = build_.cast(integer, Type::S64);
  if (kernel_[integer].type != Type::U64 || facts_.range(integer).low >= 0) return {low};
  return {
      .low = low, .rough = build_.cast(integer, Type::F64), .bound = 0x1p64, .is_unsigned = true};
}

ExactBuilder::Number ExactBuilder::constant(Constant value) {
  const ExprId low = build_.integer(static_cast<int64_t>(value), Type::S64);
  if (value == static_cast<int64_t>(value)) return {low};
  const auto near = static_cast<double>(value);
  return {low, build_.real(near, Type::F64), std::abs(near)};
}

ExactBuilder::Number ExactBuilder::binary(Op op, Number left, Number right) {
  if (op == Op::Min || op == Op::Max) {
    if (!left.rough && !right.rough) return {build_.binary(op, left.low, right.low)};
    return select(compare(op == Op::Min ? Op::Less : Op::Greater, left, right), left, right);
  }
  if (op == Op::Div || op == Op::Rem || op == Op::CeilDiv) {
    const ExprId dividend = narrow(left);
    const ExprId low = build_.binary(op, dividend, narrow(right));
    // Only a divisor of -1 takes a quotient out of its type.
    if (facts_.may_wrap(low)) narrow({dividend, rough({dividend})});
    return {low};
  }
  if (op == Op::Mul) {
    if (literal_value(kernel_, left.low) == 1 && !left.rough) return right;
    if (literal_value(kernel_, right.low) == 1 && !right.rough) return left;
    if (left.is_sum) left = {narrow(left)};
    if (right.is_sum) right = {narrow(right)};
  }
  // Folding literals would hide a wrap from the range analysis.
  const ExprId unfolded =
      kernel_.exprs.add({.op = op, .type = Type::S64, .operands = {left.low, right.low}});
  const ExprId low = build_.binary(op, left.low, right.low);
  if (!left.rough && !right.rough && !facts_.may_wrap(unfolded)) return {low};
  const ExprId first = rough(left);
  Number result{low, build_.binary(op, first, rough(right)),
                op == Op::Mul ? bound(left) * bound(right) : bound(left) + bound(right),
                op != Op::Mul};
  if (op == Op::Mul && result.bound > kLargest) {
    limits_ = build_.binary(Op::And, limits_, is_within(result.rough, kLargest));
    result.bound = kLargest;
  }
  return result;
}

ExactBuilder::Number ExactBuilder::modulo(const Number& left, const Number& right) {
  const ExprId divisor = narrow(right);
  const int64_t known = literal_value(kernel_, divisor).value_or(0);
  const bool natural = !left.rough && facts_.range(left.low).low >= 0;
  if (natural) return {build_.binary(Op::Rem, left.low, divisor)};
  if (known > 0 && std::has_single_bit(static_cast<uint64_t>(known)))
    return {build_.binary(Op::BitAnd, left.low, build_.integer(known - 1, Type::S64))};
  if (left.is_unsigned) {
    const ExprId bits = build_.cast(left.low, Type::U64);
    return {build_.cast(build_.binary(Op::Rem, bits, build_.cast(divisor, Type::U64)), Type::S64)};
  }
  const ExprId rest = build_.binary(Op::Rem, narrow(left), divisor);
  const ExprId negative = build_.binary(Op::Less, rest, build_.integer(0, Type::S64));
  return {build_.select(negative, build_.binary(Op::Add, rest, divisor), rest)};
}

ExactBuilder::Number ExactBuilder::select(ExprId condition, const Number& if_true,
                                          const Number& if_false) {
  const ExprId low = build_.select(condition, if_true.low, if_false.low);
  if (!if_true.rough && !if_false.rough) return {low};
  const ExprId first = rough(if_true);
  return {low, build_.select(condition, first, rough(if_false)),
          std::max(bound(if_true), bound(if_false)), if_true.is_sum || if_false.is_sum};
}

ExprId ExactBuilder::compare(Op op, const Number& left, const Number& right) {
  if (!left.rough && !right.rough) return build_.binary(op, left.low, right.low);
  const Number excess = binary(Op::Sub, left, right);
  const ExprId exactly = build_.binary(op, excess.low, build_.integer(0, Type::S64));
  const ExprId roughly = build_.binary(op, excess.rough, build_.real(0, Type::F64));
  return build_.select(is_within(excess.rough, kSmall), exactly, roughly);
}

ExprId ExactBuilder::within_limits(ExprId condition) {
  const ExprId limits = std::exchange(limits_, build_.boolean(true));
  return build_.binary(Op::And, limits, condition);
}

ExprId ExactBuilder::rough(const Number& value) {
  if (value.rough) return value.rough;
  const auto known = literal_value(kernel_, value.low);
  return known ? build_.real(static_cast<double>(*known), Type::F64)
               : build_.cast(value.low, Type::F64);
}

double ExactBuilder::bound(const Number& value) {
  if (value.rough) return value.bound;
  const Range range = facts_.range(value.low);
  return std::max(-static_cast<double>(range.low), static_cast<double>(range.high));
}

ExprId ExactBuilder::is_within(ExprId rough, double limit) {
  const ExprId size = build_.math(MathFunction::Abs, {rough});
  return build_.binary(Op::LessEqual, size, build_.real(limit, Type::F64));
}

ExprId ExactBuilder::narrow(const Number& value) {
  if (value.rough) limits_ = build_.binary(Op::And, limits_, is_within(value.rough, kSmall));
  return value.low;
}

}  // namespace croq::ir
