#include "debugger/expression/arithmetic.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "interp/execute/lane_arithmetic.h"
#include "ir/arithmetic.h"
#include "ir/print.h"
#include "numerics/math.h"
#include "support/error.h"

namespace croq::debugger {
namespace {

using ir::Op;
using ir::Type;

struct Operator {
  std::string_view spelling;
  Op op;
  bool integers_only = false;
};

constexpr std::array<Operator, 19> kOperators = {{
    {"+", Op::Add},
    {"-", Op::Sub},
    {"*", Op::Mul},
    {"/", Op::Div},
    {"%", Op::Rem, true},
    {"&", Op::BitAnd, true},
    {"|", Op::BitOr, true},
    {"^", Op::BitXor, true},
    {"<<", Op::ShiftLeft, true},
    {">>", Op::ShiftRight, true},
    {"==", Op::Equal},
    {"!=", Op::NotEqual},
    {"<", Op::Less},
    {"<=", Op::LessEqual},
    {">", Op::Greater},
    {">=", Op::GreaterEqual},
    {"cdiv", Op::CeilDiv, true},
    {"min", Op::Min},
    {"max", Op::Max},
}};

/// As in C, with floats narrower than `F32` widened to it.
Type common_type(Type left, Type right) {
  const auto either = [&](Type type) { return left == type || right == type; };
  if (ir::is_float(left) || ir::is_float(right)) return either(Type::F64) ? Type::F64 : Type::F32;
  for (const Type type : {Type::U64, Type::S64, Type::U32}) {
    if (either(type)) return type;
  }
  return Type::S32;
}

Number truth(bool holds, Mark mark) { return {Type::Bool, {holds ? 1 : 0}, mark}; }

/// What is computed from an unwritten value does have one.
Mark passed_on(Mark mark) { return std::min(mark, Mark::Tainted); }

std::optional<ir::MathFunction> math_function(std::string_view name) {
  if (name == "abs") return ir::MathFunction::Abs;
  if (name == "exp2") return ir::MathFunction::Exp2;
  for (int nth = 0; nth <= static_cast<int>(ir::MathFunction::Tanh); ++nth) {
    const auto function = static_cast<ir::MathFunction>(nth);
    if (ir::name_of(function) == name) return function;
  }
  return std::nullopt;
}

}  // namespace

Number integer_number(int64_t value) {
  return {value == ir::wrap(Type::S32, value) ? Type::S32 : Type::S64, {value}};
}

Number apply_operator(std::string_view symbol, const Number& left, const Number& right) {
  if (symbol == "#") {
    if (!right.bound) throw UsageError("the right side of `#` must be a parallel or loop index");
    const Number bound = integer_number(*right.bound);
    Number composed = apply_operator("+", apply_operator("*", left, bound), right);
    if (left.bound)
      composed.bound = apply_operator("*", integer_number(*left.bound), bound).value.integer;
    return composed;
  }
  const Operator& chosen = *std::ranges::find(kOperators, symbol, &Operator::spelling);
  const Type type = common_type(left.type, right.type);
  const interp::Scalar first = interp::convert(left.value, left.type, type);
  const interp::Scalar second = interp::convert(right.value, right.type, type);
  Number result{ir::is_comparison(chosen.op) ? Type::Bool : type,
                {},
                passed_on(std::max(left.mark, right.mark))};
  if (!ir::is_float(type)) {
    const ir::IntegerResult outcome =
        ir::apply_integer(chosen.op, type, first.integer, second.integer);
    if (outcome.divided_by_zero) throw UsageError("division by zero");
    if (outcome.overflowed) result.mark = Mark::Tainted;
    result.value.integer = outcome.value;
  } else if (chosen.integers_only) {
    throw UsageError(fmt::format("`{}` needs integers", symbol));
  } else {
    interp::float_binary(chosen.op, type, {&first}, {&second}, &result.value, 1);
  }
  return result;
}

Number apply_operator(std::string_view symbol, const Number& operand) {
  if (symbol == "!") return truth(!operand.is_true(), passed_on(operand.mark));
  if (symbol != "#") return apply_operator(symbol == "-" ? "*" : "^", operand, integer_number(-1));
  if (!operand.bound) throw UsageError("`#` needs a parallel or loop index");
  return integer_number(*operand.bound);
}

Number apply_function(std::string_view name, std::span<const Number> arguments) {
  const std::string_view bare = name.starts_with("__") ? name.substr(2) : name;
  const auto need = [&](size_t count) {
    if (arguments.size() != count)
      throw UsageError(
          fmt::format("`{}` takes {}", name, count == 1 ? "one argument" : "two arguments"));
  };
  const Number& first = arguments.front();
  const Number& last = arguments.back();
  const Mark mark = passed_on(std::max(first.mark, last.mark));
  if (bare == "cdiv" || bare == "min" || bare == "max") {
    need(2);
    return apply_operator(bare, first, last);
  }
  if (bare == "isnan" || bare == "isinf") {
    need(1);
    return truth(bare == "isnan" ? std::isnan(first.real()) : std::isinf(first.real()), mark);
  }
  if (const auto type = ir::type_named(bare)) {
    need(1);
    return {*type, interp::convert(first.value, first.type, *type), mark};
  }
  const auto function = math_function(bare);
  if (!function) throw UsageError(fmt::format("there is no function `{}`", name));
  need(function == ir::MathFunction::Pow || function == ir::MathFunction::Atan2 ? 2 : 1);
  const Type type = common_type(common_type(first.type, last.type), Type::F32);
  const auto operand = [&](const Number& number) {
    return interp::convert(number.value, number.type, type).real;
  };
  return {type, {.real = numerics::evaluate(*function, type, operand(first), operand(last))}, mark};
}

}  // namespace croq::debugger
