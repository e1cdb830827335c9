// Generated code checks a precondition on integers that do not wrap, and proofs assume that it did.
// A run must admit the same inputs.

#include <algorithm>
#include <optional>

#include "interp/execute/execute.h"
#include "ir/arithmetic.h"

namespace croq::interp {
namespace {

using ir::Op;
__extension__ using Wide = __int128;

constexpr Wide kMaxProduct = Wide{1} << 100;
constexpr Wide kMaxDividend = Wide{1} << 62;

bool within(Wide value, Wide limit) { return value >= -limit && value <= limit; }

std::optional<Wide> apply(Op op, Wide left, Wide right) {
  Wide result = 0;
  switch (op) {
    case Op::Add: result = left + right; break;
    case Op::Sub: result = left - right; break;
    case Op::Mul:
      if (__builtin_mul_overflow(left, right, &result)) return std::nullopt;
      break;
    case Op::Min: return std::min(left, right);
    case Op::Max: return std::max(left, right);
    default:
      if (!within(left, kMaxDividend) || !within(right, kMaxDividend)) return std::nullopt;
      return ir::apply_integer(op, ir::Type::S64, static_cast<int64_t>(left),
                               static_cast<int64_t>(right))
          .value;
  }
  return within(result, kMaxProduct) ? std::optional(result) : std::nullopt;
}

bool is_s32(Wide value) { return value >= INT32_MIN && value <= INT32_MAX; }

/// Nothing if an operation with no exact form wraps, or is given a number that its type cannot
/// hold. Only the values of `S32`, `S64` and `Bool` expressions mean anything.
std::optional<Wide> exact(const Step& step, ir::ExprId id) {
  const ir::Kernel& kernel = step.kernel();
  const ir::Expr& expr = kernel[id];
  const bool lazy = expr.op == Op::And || expr.op == Op::Or || expr.op == Op::Select;
  std::vector<Wide> values;
  bool all_fit = true;
  for (size_t at = 0; at < expr.operands.size(); ++at) {
    if (lazy && at > 0 && (values[0] != 0) != (at == 1 && expr.op != Op::Or)) continue;
    const auto value = exact(step, expr.operands[at]);
    if (!value) return std::nullopt;
    values.push_back(*value);
    all_fit = all_fit && (kernel[expr.operands[at]].type != ir::Type::S32 || is_s32(*value));
  }
  if (lazy) return all_fit ? std::optional(values.back()) : std::nullopt;
  if (expr.op == Op::Not && all_fit) return values[0] == 0 ? 1 : 0;
  const ir::Type from = expr.operands.empty() ? expr.type : kernel[expr.operands[0]].type;
  if (expr.op == Op::Cast && from == ir::Type::S32 && expr.type == ir::Type::S64) return values[0];
  if (ir::is_comparison(expr.op) && (from == ir::Type::S32 || from == ir::Type::S64)) {
    const int order = (values[0] > values[1] ? 1 : 0) - (values[0] < values[1] ? 1 : 0);
    return ir::apply_integer(expr.op, ir::Type::S64, order, 0).value;
  }
  if (expr.type == ir::Type::S32 && expr.op >= Op::Add && expr.op <= Op::Max) {
    const bool divides = expr.op >= Op::Div && expr.op <= Op::CeilDiv;
    if (!divides || values[1] != 0) return apply(expr.op, values[0], values[1]);
  }
  if (!all_fit) return std::nullopt;
  const Lanes value = evaluate(step, id);
  if (value.taint(0) != kClean) return std::nullopt;
  return ir::is_float(expr.type) ? 0 : value.integer(0);
}

}  // namespace

bool precondition_holds(const Step& step, ir::ExprId condition) {
  return exact(step, condition).value_or(0) != 0;
}

}  // namespace croq::interp
