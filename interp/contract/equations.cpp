#include "interp/contract/equations.h"

#include <map>

namespace croq::interp {
namespace {

using ir::Form;
using ir::FormulaId;

/// Sets the indices to an instance that speaks of the element.
class InstanceSearch {
 public:
  InstanceSearch(ContractEvaluator& evaluator, const ir::Clause& clause, FormulaId output,
                 int64_t element)
      : evaluator_(evaluator), clause_(clause), output_(output), element_(element) {
    const ir::Contract& contract = ir::contract_of(evaluator.kernel());
    const ir::Formula& named = contract[output];
    const std::vector<int64_t> index = index_of(element, evaluator.values()[named.tensor].shape);
    for (size_t axis = 0; axis < index.size(); ++axis) {
      const ir::Formula& subscript = contract[named.operands[axis]];
      if (subscript.form == Form::Index) pinned_[subscript.index] = index[axis];
    }
  }

  bool finds(size_t depth = 0) {
    evaluator_.spend(1);
    if (depth == clause_.ranges.size()) {
      return (!clause_.filter || evaluator_.holds(clause_.filter)) &&
             evaluator_.element_of(output_) == element_;
    }
    const ir::IndexRange& range = clause_.ranges[depth];
    auto [low, high] = evaluator_.ends(range.low, range.high);
    if (const auto pin = pinned_.find(range.index); pin != pinned_.end()) {
      low = std::max(low, pin->second);
      high = std::min(high, pin->second + 1);
    }
    for (int64_t at = low; at < high; ++at) {
      evaluator_[range.index] = at;
      if (finds(depth + 1)) return true;
    }
    return false;
  }

 private:
  ContractEvaluator& evaluator_;
  const ir::Clause& clause_;
  FormulaId output_;
  int64_t element_;
  /// The indices that are subscripts as they stand.
  std::map<ir::IndexId, int64_t> pinned_;
};

}  // namespace

std::optional<Equation> as_equation(const ir::Contract& contract, FormulaId condition) {
  const ir::Formula& formula = contract[condition];
  if (formula.form != Form::Operation || formula.op != ir::Op::Equal) return std::nullopt;
  for (const size_t side : {0, 1}) {
    Equation equation{formula.operands[side], formula.operands[1 - side]};
    if (contract[equation.element].form == Form::Convert)
      equation.element = contract[equation.element].operands[0];
    bool fits = contract[equation.element].form == Form::Element &&
                contract[equation.element].tensor.at_exit;
    ir::walk(contract, condition, [&](FormulaId id, const ir::Formula& part) {
      fits = fits && (id == equation.element || !part.tensor.at_exit || part.form == Form::Extent);
    });
    if (fits) return equation;
  }
  return std::nullopt;
}

std::optional<long double> promised_value(ContractEvaluator& evaluator, ir::TensorRef output,
                                          int64_t element) {
  const ir::Contract& contract = ir::contract_of(evaluator.kernel());
  for (const ir::Clause& clause : contract.guarantees) {
    const std::optional<Equation> equation = as_equation(contract, clause.subject);
    if (equation && contract[equation->element].tensor == output &&
        InstanceSearch(evaluator, clause, equation->element, element).finds())
      return evaluator.number(equation->value);
  }
  return std::nullopt;
}

}  // namespace croq::interp
