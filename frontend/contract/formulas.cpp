#include "frontend/contract/formulas.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/arithmetic.h"
#include "ir/infix.h"
#include "support/text.h"

namespace croq::frontend {
namespace {

using ast::ExprKind;
using ir::FormulaId;
using ir::Op;
using ir::Sort;

/// Bounds every recursion over a contract.
constexpr int kMaxHeight = 400;

const ir::Infix* infix_of(const ast::Expr& expr) {
  const auto* found = std::ranges::find(ir::kInfix, expr.text, &ir::Infix::text);
  return expr.kind == ExprKind::Binary && found != ir::kInfix.end() ? found : nullptr;
}

bool is_less(const ast::Expr& expr) {
  return expr.kind == ExprKind::Binary && (expr.text == "<" || expr.text == "<=");
}

/// `__exp2f` and `__fabs` are `exp2` and `abs`.
std::string plain_name(std::string name) {
  if (name.starts_with("__")) name.erase(0, 2);
  if (name == "exp2f") return "exp2";
  return name == "fabs" ? "abs" : name;
}

}  // namespace

FormulaId FormulaReader::read(const ast::Expr& expr) {
  const Location outer = std::exchange(build_.here, expr.location);
  const FormulaId formula = read_unplaced(expr);
  if (build_.height_of(formula) > kMaxHeight) {
    reporter_.fail(codes::kTooComplex, expr.location,
                   fmt::format("this expression has more than {} levels", kMaxHeight));
  }
  build_.here = outer;
  return formula;
}

FormulaId FormulaReader::read_unplaced(const ast::Expr& expr) {
  const std::span<const ast::Expr> in = expr.operands;
  switch (expr.kind) {
    case ExprKind::Literal:
      if (ir::is_float(expr.type)) return build_.real(expr.real);
      if (expr.integer < 0) fail(expr.location, "a contract's literals must be below 2^63");
      return build_.integer(expr.integer, sort_of(expr.type));
    case ExprKind::Name: return read_name(expr);
    case ExprKind::Parentheses: return read(in[0]);
    case ExprKind::Prefix: return read_prefix(expr);
    case ExprKind::Binary: return read_binary(expr);
    case ExprKind::Conditional: {
      const FormulaId condition = read(in[0]);
      const FormulaId if_true = read(in[1]);
      return build_.select(condition, if_true, read(in[2]));
    }
    case ExprKind::Subscript: return read_element(in[0], in.subspan(1));
    case ExprKind::Method:
      if (expr.text == "at") return read_element(in[0], in.subspan(1));
      break;
    case ExprKind::Component:
      if (in[0].kind == ExprKind::Name) return read_call(in[0].text, in.subspan(1));
      break;
    case ExprKind::Builtin: return read_call(expr.text, in);
    case ExprKind::Cast:
      if (expr.text.empty()) return build_.convert(read(in[0]), sort_of(expr.type));
      break;
    case ExprKind::String:
    case ExprKind::TypeName:
    case ExprKind::Postfix:
    case ExprKind::Shape:
    case ExprKind::Tuple:
    case ExprKind::Member:
    case ExprKind::Derivation:
    case ExprKind::Call: break;
  }
  fail(expr.location, "this has no meaning in a contract",
       "a clause is made of numbers, elements such as `x[i, j]`, operators and functions");
}

FormulaId FormulaReader::read_condition(const ast::Expr& expr) {
  const FormulaId condition = read(expr);
  if (build_.sort_of(condition) != Sort::Bool)
    fail(expr.location, "this is a number, and not a condition", "compare it with something");
  return condition;
}

FormulaId FormulaReader::read_integer(const ast::Expr& expr, std::string_view role) {
  const FormulaId value = read(expr);
  if (build_.sort_of(value) == Sort::Real)
    fail(expr.location, fmt::format("{} must be an integer", role), "convert it with `__to<s32>`");
  return build_.convert(value, Sort::Integer);
}

FormulaId FormulaReader::read_prefix(const ast::Expr& expr) {
  const ast::Expr& operand = expr.operands[0];
  if (expr.text == "+") return read(operand);
  if (expr.text == "!") return build_.unary(Op::Not, read(operand));
  if (expr.text == "~") return build_.unary(Op::BitNot, read_integer(operand, "its operand"));
  if (expr.text != "-") {
    fail(expr.location, fmt::format("`{}` has no meaning in a contract", expr.text),
         expr.text == "|" ? "write `abs(x)`" : "");
  }
  const FormulaId value = read(operand);
  const ir::Formula& formula = build_.contract()[value];
  if (formula.form == ir::Form::Literal && formula.sort == Sort::Real)
    return build_.real(-formula.real);
  return build_.binary(Op::Sub, build_.integer(0), value);
}

std::pair<FormulaId, FormulaId> FormulaReader::read_comparisons(const ast::Expr& expr) {
  const ir::Infix& own = *infix_of(expr);
  const ir::Infix* earlier = infix_of(expr.operands[0]);
  const auto [chain, left] = earlier != nullptr && earlier->precedence == own.precedence
                                 ? read_comparisons(expr.operands[0])
                                 : std::pair(FormulaId(), read(expr.operands[0]));
  const FormulaId right = read(expr.operands[1]);
  return {build_.both(chain, build_.binary(own.op, left, right)), right};
}

FormulaId FormulaReader::read_binary(const ast::Expr& expr) {
  const ir::Infix* infix = infix_of(expr);
  if (infix == nullptr) {
    fail(expr.location, fmt::format("`{}` has no meaning here", expr.text),
         expr.text == ":" ? "it belongs in `sum(k < K: ...)`, `max` or `min`" : "");
  }
  if (ir::is_comparison(infix->op)) return read_comparisons(expr).first;
  const bool needs_bits = infix->precedence == ir::kShift || infix->precedence == ir::kBitwise;
  const auto side = [&](const ast::Expr& operand) {
    return needs_bits ? read_integer(operand, fmt::format("an operand of `{}`", expr.text))
                      : read(operand);
  };
  const FormulaId left = side(expr.operands[0]);
  return build_.binary(infix->op, left, side(expr.operands[1]));
}

ir::IndexRange FormulaReader::read_range(const ast::Expr& range) {
  const std::string name = index_in(range);
  const bool has_low = !name.empty() && range.operands[0].kind == ExprKind::Binary;
  if (name.empty() || !is_less(range) || (has_low && !is_less(range.operands[0])))
    fail(range.location, "this is not a range", "write `i < N` or `lo <= i < hi`");
  const auto bound = [&](const ast::Expr& expr, bool is_one_more) {
    const FormulaId value = read_integer(expr, "the end of a range");
    return is_one_more ? build_.binary(Op::Add, value, build_.integer(1)) : value;
  };
  const ast::Expr& left = range.operands[0];
  const FormulaId low = has_low ? bound(left.operands[0], left.text == "<") : build_.integer(0);
  const FormulaId high = bound(range.operands[1], range.text == "<=");
  return {declare_index(name, range.location), low, high};
}

FormulaId FormulaReader::read_reduction(Op op, std::span<const ast::Expr> arguments) {
  const bool is_last = arguments.size() == 1;
  const ir::IndexRange range = read_range(is_last ? arguments[0].operands[0] : arguments[0]);
  const FormulaId body =
      is_last ? read(arguments[0].operands[1]) : read_reduction(op, arguments.subspan(1));
  indices_.pop_back();
  return build_.reduction(op, range, body);
}

FormulaId FormulaReader::read_old(const ast::Expr& expr) {
  const bool was_at_entry = std::exchange(at_entry_, true);
  const bool was_in_old = std::exchange(in_old_, true);
  const FormulaId value = read(expr);
  at_entry_ = was_at_entry;
  in_old_ = was_in_old;
  return value;
}

/// Along the last axis.
FormulaId FormulaReader::read_sorted(const ast::Expr& tensor) {
  const ir::TensorRef sorted = read_tensor(tensor);
  if (build_.rank_of(sorted) == 0) fail(tensor.location, "a scalar cannot be sorted");
  std::vector<ir::IndexRange> ranges;
  std::vector<FormulaId> at;
  for (size_t axis = 0; axis < build_.rank_of(sorted); ++axis) {
    const ir::IndexId index = build_.new_index(std::string(1, static_cast<char>('i' + axis)));
    ranges.push_back({index, build_.integer(0), build_.extent(sorted, axis)});
    at.push_back(build_.index(index));
  }
  const FormulaId one = build_.integer(1);
  const FormulaId first = build_.element(sorted, at);
  ranges.back().high = build_.binary(Op::Sub, ranges.back().high, one);
  at.back() = build_.binary(Op::Add, at.back(), one);
  FormulaId ascends = build_.binary(Op::LessEqual, first, build_.element(sorted, at));
  for (auto range = ranges.rbegin(); range != ranges.rend(); ++range)
    ascends = build_.reduction(Op::And, *range, ascends);
  return ascends;
}

FormulaId FormulaReader::read_distinct(std::span<const ast::Expr> arguments) {
  ir::Formula formula{
      .form = ir::Form::Distinct, .sort = Sort::Bool, .tensor = read_tensor(arguments[0])};
  const Sort sort = std::max(sort_of(build_.type_of(formula.tensor)), Sort::Integer);
  for (const ast::Expr& excepted : arguments.subspan(1))
    formula.operands.push_back(build_.convert(read(excepted), sort));
  return build_.add(std::move(formula));
}

FormulaId FormulaReader::read_call(std::string name, std::span<const ast::Expr> arguments) {
  name = plain_name(std::move(name));
  const auto need = [&](size_t count) {
    if (arguments.size() == count) return;
    fail(build_.here,
         fmt::format("`{}` takes {}, not {}", name,
                     counted(static_cast<int64_t>(count), "argument"), arguments.size()));
  };
  const Op op = name == "max" ? Op::Max : Op::Min;
  const bool is_extreme = name == "max" || name == "min";
  const bool reduces = !arguments.empty() && arguments.back().kind == ExprKind::Binary &&
                       arguments.back().text == ":";
  if (reduces && (is_extreme || name == "sum"))
    return read_reduction(is_extreme ? op : Op::Add, arguments);
  if (name == "sum") fail(build_.here, "`sum` needs a range", "write `sum(k < K: x[k])`");
  if (name == "distinct" && !arguments.empty()) return read_distinct(arguments);
  if (name == "old" || name == "sorted") {
    need(1);
    return name == "old" ? read_old(arguments[0]) : read_sorted(arguments[0]);
  }
  if (is_extreme || name == "cdiv") {
    need(2);
    const auto side = [&](const ast::Expr& operand) {
      return is_extreme ? read(operand) : read_integer(operand, "an argument of `cdiv`");
    };
    const FormulaId left = side(arguments[0]);
    return build_.binary(is_extreme ? op : Op::CeilDiv, left, side(arguments[1]));
  }
  const ir::RealFunction* function = ir::real_function(name);
  if (function == nullptr) {
    const bool is_subscripted = find_tensor(name) || find_definition(name);
    fail(build_.here, fmt::format("contracts have no function `{}`", name),
         is_subscripted ? fmt::format("write `{}[...]`", name) : "");
  }
  need(function->arity);
  std::vector<FormulaId> in;
  for (const ast::Expr& argument : arguments) in.push_back(read(argument));
  if (name == "abs" && build_.sort_of(in[0]) != Sort::Real)
    return build_.binary(Op::Max, in[0], build_.binary(Op::Sub, build_.integer(0), in[0]));
  for (FormulaId& argument : in) argument = build_.convert(argument, Sort::Real);
  return build_.add({.form = ir::Form::Function,
                     .sort = Sort::Real,
                     .operands = std::move(in),
                     .function = function});
}

}  // namespace croq::frontend
