#include "frontend/lower/scalar/scalars.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/arithmetic.h"
#include "ir/walk.h"
#include "support/invariant.h"

namespace croq::frontend {
namespace {

using ir::Op;
using ir::Type;

constexpr std::array<std::pair<std::string_view, Op>, 19> kOperators{{
    {"+", Op::Add},           {"-", Op::Sub},        {"*", Op::Mul},         {"/", Op::Div},
    {"%", Op::Rem},           {"cdiv", Op::CeilDiv}, {"&", Op::BitAnd},      {"|", Op::BitOr},
    {"^", Op::BitXor},        {"<<", Op::ShiftLeft}, {">>", Op::ShiftRight}, {"==", Op::Equal},
    {"!=", Op::NotEqual},     {"<", Op::Less},       {"<=", Op::LessEqual},  {">", Op::Greater},
    {">=", Op::GreaterEqual}, {"&&", Op::And},       {"||", Op::Or},
}};

Op op_spelled(std::string_view text) {
  const auto* found = std::ranges::find(kOperators, text, &std::pair<std::string_view, Op>::first);
  CROQ_INVARIANT(found != kOperators.end(), "the parser gives only operators that lowering knows");
  return found->second;
}

bool needs_integers(Op op) {
  return op == Op::Rem || op == Op::CeilDiv || (op >= Op::BitAnd && op <= Op::ShiftRight);
}

bool is_wide_float(Type type) { return type == Type::F32 || type == Type::F64; }

/// A sum with a product as an operand rounds once, on the GPU and so everywhere.
ExprId contract(Context& cx, Op op, ExprId left, ExprId right, Location location) {
  if ((op != Op::Add && op != Op::Sub) || !is_wide_float(cx.type_of(left))) return {};
  const auto signed_by_op = [&](ExprId value) {
    return op == Op::Sub ? negate(cx, value, location) : value;
  };
  if (cx.kernel[left].op == Op::Mul) {
    const ExprIds factors = cx.kernel[left].operands;
    return cx.build.fma(factors[0], factors[1], signed_by_op(right), location);
  }
  if (cx.kernel[right].op != Op::Mul) return {};
  const ExprIds factors = cx.kernel[right].operands;
  return cx.build.fma(signed_by_op(factors[0]), factors[1], left, location);
}

/// Whether it subtracts in a way that involves a variable which Choreo declares `unsigned`.
bool is_unsigned_difference(Context& cx, ExprId value) {
  if (!cx.launch || cx.kernel[value].op != Op::Sub || ir::is_float(cx.type_of(value))) return false;
  bool found = false;
  ir::walk(cx.kernel, value, [&](ExprId, const ir::Expr& expr) {
    if (expr.op != Op::Variable) return;
    using enum ir::VariableKind;
    const ir::VariableKind kind = cx.kernel[expr.variable].kind;
    found = found || kind == Dimension || kind == BlockIndex || kind == ThreadIndex;
  });
  return found && !cx.know.reads_memory(value);
}

Scalar combine_bounded(Context& cx, std::string_view op, const Scalar& left, const Scalar& right,
                       Location location) {
  if (!left.bound || (op == "#" && !right.bound)) {
    cx.fail(codes::kNotBounded, location,
            fmt::format("`{}` needs a bounded variable, but `{}` has no bound", op,
                        cx.text(left.bound ? right.value : left.value)),
            "only variables of `parallel`, `with` and `foreach` have bounds");
  }
  const bool is_mutable = left.is_mutable || right.is_mutable;
  if (op != "#") {
    const ExprId bound =
        arithmetic(cx, op_spelled(op.substr(1)), left.bound, right.value, location);
    return {left.value, cx.settle(bound), is_mutable};
  }
  const ExprId scaled = arithmetic(cx, Op::Mul, left.value, right.bound, location);
  return {arithmetic(cx, Op::Add, scaled, right.value, location),
          arithmetic(cx, Op::Mul, left.bound, right.bound, location), is_mutable};
}

}  // namespace

Type promoted(Type type) {
  if (!ir::is_float(type)) return ir::bit_width(type) < 32 ? Type::S32 : type;
  return type == Type::F16 || type == Type::BF16 || type == Type::F64 ? type : Type::F32;
}

Type common_type(Type left, Type right) {
  left = promoted(left);
  right = promoted(right);
  if (left == right) return left;
  if (ir::is_float(left) != ir::is_float(right)) return ir::is_float(left) ? left : right;
  if (ir::is_float(left)) return std::max({left, right, Type::F32});
  if (ir::bit_width(left) != ir::bit_width(right)) {
    return ir::bit_width(left) > ir::bit_width(right) ? left : right;
  }
  return ir::is_signed_integer(left) ? right : left;
}

ExprId convert(Context& cx, ExprId value, Type type) {
  const ir::Expr expr = cx.kernel[value];
  if (expr.type == type) return value;
  if (type == Type::Bool) return truth(cx, value);
  const bool exact = expr.type != Type::U64 && std::abs(static_cast<double>(expr.integer)) < 0x1p53;
  if (expr.op != Op::Literal || !is_wide_float(type) || !exact) {
    return cx.build.cast(value, type, cx.place.location);
  }
  const double real = ir::is_float(expr.type) ? expr.real : static_cast<double>(expr.integer);
  return cx.build.real(type == Type::F32 ? static_cast<float>(real) : real, type);
}

ExprId convert_implicitly(Context& cx, ExprId value, Type type) {
  const ir::Expr& expr = cx.kernel[value];
  const bool whole = expr.op == Op::Literal && expr.real == std::trunc(expr.real);
  if (ir::is_float(expr.type) && ir::is_integer(type) && !whole) {
    cx.report(
        codes::kFractionDropped, cx.place.location,
        fmt::format("the {} value loses its fraction as {}", name_of(expr.type), name_of(type)),
        fmt::format("write `__to<{}>(...)` if that is meant", name_of(type)));
  }
  return convert(cx, value, type);
}

ExprId truth(Context& cx, ExprId value) {
  return cx.type_of(value) == Type::Bool ? value : arithmetic(cx, Op::NotEqual, value, 0);
}

ExprId negate(Context& cx, ExprId value, Location location) {
  const ir::Expr& expr = cx.kernel[value];
  if (!ir::is_float(expr.type))
    return arithmetic(cx, Op::Sub, cx.build.integer(0), value, location);
  if (expr.op == Op::Literal) return cx.build.real(-expr.real, expr.type);
  return arithmetic(cx, Op::Mul, value, cx.build.integer(-1), location);
}

ExprId arithmetic(Context& cx, Op op, ExprId left, ExprId right, Location location) {
  Type type = common_type(cx.type_of(left), cx.type_of(right));
  if (needs_integers(op) && ir::is_float(type)) {
    cx.fail(
        codes::kTypeMismatch, location,
        fmt::format("this operator needs integers, but has an operand of type {}", name_of(type)),
        "convert it with `__to<s32>(...)`");
  }
  if (op == Op::ShiftLeft || op == Op::ShiftRight) type = promoted(cx.type_of(left));
  const auto a = cx.literal(left);
  const auto b = cx.literal(right);
  const bool divides = op == Op::Div || op == Op::Rem || op == Op::CeilDiv;
  if (divides && b == 0 && !ir::is_float(type) && !cx.place.unreachable) {
    cx.report(codes::kDivisionByZero, location,
              fmt::format("`{}` is divided by zero", cx.text(left)));
  }
  // Constants fold in 64 bits.
  if (a && b && type == Type::S32 && ir::apply_integer(op, type, *a, *b).overflowed)
    type = Type::S64;
  left = convert(cx, left, type);
  right = convert(cx, right, type);
  if (const ExprId fused = contract(cx, op, left, right, location)) return fused;
  return cx.build.binary(op, left, right, location);
}

ExprId arithmetic(Context& cx, Op op, ExprId left, int64_t right) {
  return arithmetic(cx, op, left, cx.build.integer(right), cx.place.location);
}

Scalar combine(Context& cx, std::string_view op, const Scalar& left, const Scalar& right,
               Location location) {
  if (op.starts_with('#')) return combine_bounded(cx, op, left, right, location);
  const Op code = op_spelled(op);
  Scalar result{.is_mutable = left.is_mutable || right.is_mutable};
  if (code == Op::And || code == Op::Or) {
    const ExprId first = truth(cx, left.value);
    result.value = cx.build.binary(code, first, truth(cx, right.value), location);
    return result;
  }
  result.value = arithmetic(cx, code, left.value, right.value, location);
  // Two operands of one 4-bit or 6-bit float type give that type again, unlike those of 8 bits.
  const Type type = cx.type_of(left.value);
  if (code <= Op::Div && ir::is_float(type) && ir::bit_width(type) < 8 &&
      type == cx.type_of(right.value)) {
    result.value = convert(cx, result.value, type);
  }
  cx.hazard(Hazard::UnsignedIndex, (code == Op::Less || code == Op::GreaterEqual) &&
                                       cx.literal(right.value) == 0 &&
                                       is_unsigned_difference(cx, left.value));
  if (code <= Op::Rem && ir::is_integer(cx.type_of(result.value))) {
    result.bound = left.bound ? left.bound : right.bound;
  }
  return result;
}

ExprId choose(Context& cx, ExprId condition, ExprId if_true, ExprId if_false, Location location) {
  Type type = cx.type_of(if_true);
  if (type != cx.type_of(if_false)) type = common_type(type, cx.type_of(if_false));
  if_true = convert(cx, if_true, type);
  return cx.build.select(condition, if_true, convert(cx, if_false, type), location);
}

ExprId pick(Context& cx, ExprId index, const ExprIds& choices) {
  ExprId result = choices.back();
  for (size_t nth = choices.size() - 1; nth-- > 0;) {
    const ExprId chosen = arithmetic(cx, Op::Equal, index, static_cast<int64_t>(nth));
    result = choose(cx, chosen, choices[nth], result, cx.place.location);
  }
  return result;
}

ExprId is_below(Context& cx, ExprId index, ExprId count) {
  const Interval range = cx.range(index);
  if (range.low >= 0 && range.high < cx.range(count).low) return cx.build.boolean(true);
  const ExprId not_negative = arithmetic(cx, Op::GreaterEqual, index, 0);
  return cx.build.binary(Op::And, not_negative, cx.build.wide(Op::Less, index, count));
}

ExprId product(Context& cx, const ExprIds& factors) {
  ExprId result = cx.build.integer(1);
  for (const ExprId factor : factors) {
    result = arithmetic(cx, Op::Mul, result, factor, cx.place.location);
  }
  return result;
}

ExprId wide_product(Context& cx, const ExprIds& factors) {
  ExprId result = cx.build.integer(1, Type::S64);
  for (const ExprId factor : factors) result = cx.build.wide(Op::Mul, result, factor);
  return result;
}

ExprId divides(Context& cx, ExprId divisor, ExprId value) {
  return arithmetic(cx, Op::Equal, arithmetic(cx, Op::Rem, value, divisor, cx.place.location), 0);
}

}  // namespace croq::frontend
