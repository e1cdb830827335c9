#include "verdict/value/error_bound.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "ir/arithmetic.h"

namespace croq::verdict {
namespace {

using ir::Form;
using ir::FormulaId;
using ir::Op;
using ir::Sort;

}  // namespace

ErrorBound::ErrorBound(interp::ContractEvaluator& evaluator, double relative)
    : evaluator_(evaluator), contract_(ir::contract_of(evaluator.kernel())), relative_(relative) {
  for (const ir::Formula& formula : contract_.formulas) {
    const auto computes = [&](FormulaId part) { return computes_[part.index()]; };
    const bool rounds = formula.form == Form::Function ||
                        (formula.form >= Form::Operation && formula.op <= Op::Rem);
    computes_.push_back(
        (formula.sort == Sort::Real && rounds) || std::ranges::any_of(formula.operands, computes) ||
        (formula.form == Form::Named && computes(contract_[formula.definition].body)));
  }
}

ErrorBound::Estimate ErrorBound::settled(double value, double error, bool from_finite) const {
  if (std::isfinite(value))
    return {value, std::isnan(error) ? INFINITY : std::max(error, relative_ * std::fabs(value))};
  return {value, from_finite ? INFINITY : 0};
}

ErrorBound::Estimate ErrorBound::combine(Op op, Estimate left, Estimate right) const {
  const double value = interp::apply_real(op, left.value, right.value);
  if (std::isinf(left.error) || std::isinf(right.error)) return {value, INFINITY};
  const bool from_finite = std::isfinite(left.value) && std::isfinite(right.value);
  const double a = std::fabs(left.value);
  const double b = std::fabs(right.value);
  double error = left.error + right.error;
  if (op == Op::Mul) error = a * right.error + b * left.error;
  if (op == Op::Div)
    error = b > right.error ? (left.error + std::fabs(value) * right.error) / b : INFINITY;
  if (op == Op::Rem) error = left.error + a / b * right.error;
  if (op == Op::Min || op == Op::Max) {
    const bool is_close = std::fabs(left.value - right.value) <= error;
    error =
        is_close ? std::max(left.error, right.error) : (value == left.value ? left : right).error;
  }
  return settled(value, error, from_finite);
}

ErrorBound::Estimate ErrorBound::function(const ir::Formula& formula) {
  const Estimate x = estimate(formula.operands[0]);
  const Estimate y = formula.operands.size() > 1 ? estimate(formula.operands[1]) : Estimate();
  const auto apply = formula.function->apply;
  const double value = apply(x.value, y.value);
  if (std::isinf(x.error) || std::isinf(y.error)) return {value, INFINITY};
  // A neighbour outside the function's domain gives a NaN, which `fmax` drops.
  double error = DBL_MIN;
  for (const double sign : {1.0, -1.0}) {
    error = std::fmax(error, std::fabs(apply(x.value + sign * x.error, y.value) - value));
    error = std::fmax(error, std::fabs(apply(x.value, y.value + sign * y.error) - value));
  }
  return settled(value, error, std::isfinite(x.value) && std::isfinite(y.value));
}

ErrorBound::Estimate ErrorBound::reduction(const ir::Formula& formula) {
  const auto [low, high] = evaluator_.ends(formula.operands[0], formula.operands[1]);
  Estimate result;
  if (formula.op != Op::Add) result.value = formula.op == Op::Max ? -INFINITY : INFINITY;
  for (int64_t at = low; at < high; ++at) {
    evaluator_[formula.index] = at;
    result = combine(formula.op, result, estimate(formula.operands[2]));
  }
  return result;
}

ErrorBound::Estimate ErrorBound::named(const ir::Formula& formula) {
  const FormulaId body = evaluator_.enter(formula);
  std::pair<ir::DefinitionId, std::vector<int64_t>> key{formula.definition, {}};
  for (const ir::IndexId index : contract_[formula.definition].indices)
    key.second.push_back(evaluator_[index]);
  if (const auto known = known_.find(key); known != known_.end()) return known->second;
  return known_[std::move(key)] = estimate(body);
}

/// An integer or a condition is exact, unless it is decided by computed reals that are too close.
ErrorBound::Estimate ErrorBound::exact(FormulaId id) {
  const ir::Formula& formula = contract_[id];
  const std::vector<FormulaId>& in = formula.operands;
  Estimate result{static_cast<double>(evaluator_.number(id))};
  if (!computes_[id.index()]) return result;
  if (formula.form == Form::Named) return named(formula);
  if (formula.form == Form::Reduction) return {result.value, reduction(formula).error};
  if (formula.form == Form::Convert) {
    const Estimate from = estimate(in[0]);
    result.error = std::trunc(from.value + from.error) - std::trunc(from.value - from.error);
    return {result.value, std::isnan(result.error) ? INFINITY : result.error};
  }
  if (formula.form == Form::Operation && ir::is_comparison(formula.op)) {
    const Estimate left = estimate(in[0]);
    const Estimate right = estimate(in[1]);
    const double room = left.error + right.error;
    return {result.value, room > 0 && std::fabs(left.value - right.value) <= room ? INFINITY : 0};
  }
  const bool is_lazy = formula.form == Form::Operation && formula.op >= Op::And;
  const bool goes_on = is_lazy && evaluator_.holds(in[0]) == (formula.op != Op::Or);
  for (size_t nth = 0; nth < in.size(); ++nth) {
    if ((!is_lazy || nth == 0 || goes_on == (nth == 1)) && estimate(in[nth]).error > 0)
      result.error = INFINITY;
  }
  return result;
}

ErrorBound::Estimate ErrorBound::estimate(FormulaId id) {
  evaluator_.spend(2);
  const ir::Formula& formula = contract_[id];
  const std::vector<FormulaId>& in = formula.operands;
  if (formula.sort != Sort::Real) return exact(id);
  if (formula.form == Form::Named) return named(formula);
  if (formula.form == Form::Function) return function(formula);
  if (formula.form == Form::Reduction) return reduction(formula);
  if (formula.form == Form::Operation && formula.op == Op::Select) {
    const Estimate condition = estimate(in[0]);
    const Estimate chosen = estimate(in[condition.value != 0 ? 1 : 2]);
    return {chosen.value, chosen.error + condition.error};
  }
  if (formula.form == Form::Operation) {
    const Estimate left = estimate(in[0]);
    return combine(formula.op, left, estimate(in[1]));
  }
  const double value = evaluator_.real(id);
  const double inherited = formula.form == Form::Convert ? estimate(in[0]).error : 0;
  // A NaN among the inputs is garbage, or was asked for.
  return settled(value, inherited, std::isnan(value) && !formula.tensor.at_exit);
}

}  // namespace croq::verdict
