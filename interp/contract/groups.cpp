#include "interp/contract/groups.h"

#include <algorithm>
#include <set>

namespace croq::interp {

int parameter_read_by(const ir::Kernel& kernel, const ir::Formula& formula) {
  if (formula.form == ir::Form::Element || formula.form == ir::Form::Distinct)
    return formula.tensor.parameter;
  if (formula.form != ir::Form::Variable) return -1;
  const auto found =
      std::ranges::find(kernel.parameters, formula.variable, &ir::Parameter::variable);
  return found == kernel.parameters.end() ? -1
                                          : static_cast<int>(found - kernel.parameters.begin());
}

std::vector<ClauseGroup> groups_of(const ir::Kernel& kernel) {
  const ir::Contract& contract = ir::contract_of(kernel);
  std::vector<ClauseGroup> groups;
  for (const ir::Clause& clause : contract.requirements) {
    std::set<int> parameters;
    ir::walk(contract, clause, [&](ir::FormulaId, const ir::Formula& formula) {
      parameters.insert(parameter_read_by(kernel, formula));
    });
    parameters.erase(-1);
    ClauseGroup merged{{&clause}};
    std::erase_if(groups, [&](const ClauseGroup& other) {
      const auto is_shared = [&](int place) { return parameters.contains(place); };
      if (std::ranges::none_of(other.parameters, is_shared)) return false;
      merged.clauses.insert(merged.clauses.end(), other.clauses.begin(), other.clauses.end());
      parameters.insert(other.parameters.begin(), other.parameters.end());
      return true;
    });
    std::ranges::sort(merged.clauses);
    merged.parameters.assign(parameters.begin(), parameters.end());
    groups.push_back(std::move(merged));
  }
  return groups;
}

}  // namespace croq::interp
