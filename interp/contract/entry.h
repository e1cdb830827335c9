#pragma once

#include <functional>
#include <optional>

#include "interp/contract/evaluator.h"

/// What a contract says of the arguments that a kernel is called with.
namespace croq::interp {

/// Whether the condition holds at the evaluator's instance. Inputs are rounded, so a computed real
/// equals whatever is within a few roundings of it: a row of probabilities sums to 1.
bool is_met(ContractEvaluator& evaluator, ir::FormulaId condition);

/// The relative error that `is_met` allows an equation of reals.
double slack_of(const ir::Kernel& kernel, ir::FormulaId equation);

/// The finding for the first instance at which a `requires` is false or has no value.
std::optional<Finding> breach_of(ContractEvaluator& evaluator, const ir::Clause& clause);

Finding undefined_finding(const ContractEvaluator& evaluator, const ir::Clause& clause,
                          const Undefined& fault);

/// Visits the parameter's place and the number of each element that the `unset` clause names.
/// Returns a finding if the clause has no value.
std::optional<Finding> for_each_unset(ContractEvaluator& evaluator, const ir::Clause& clause,
                                      const std::function<void(int, int64_t)>& visit);

/// Whether the finding says that a run never began, since its inputs break a `requires`.
bool is_breach(const ir::Kernel& kernel, const Finding& finding);

}  // namespace croq::interp
