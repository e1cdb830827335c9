#include "interp/contract/entry.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "numerics/slack.h"
#include "support/codes/fault.h"
#include "support/text.h"

namespace croq::interp {
namespace {

using ir::Form;
using ir::FormulaId;

constexpr size_t kMaxValuesShown = 4;

/// "x[3] = 7, N = 4": what the condition reads outside its reductions and definitions.
void add_values(ContractEvaluator& evaluator, FormulaId id, std::vector<std::string>& values) {
  const ir::Kernel& kernel = evaluator.kernel();
  const ir::Formula& formula = ir::contract_of(kernel)[id];
  if (formula.form == Form::Operation || formula.form == Form::Convert ||
      formula.form == Form::Function) {
    for (const FormulaId operand : formula.operands) add_values(evaluator, operand, values);
    return;
  }
  if (formula.form == Form::Literal || formula.form == Form::Index ||
      formula.form == Form::Distinct)
    return;
  try {
    const std::string text =
        fmt::format("{} = {}",
                    formula.form == Form::Element
                        ? evaluator.describe_element(formula.tensor, evaluator.element_of(id))
                        : ir::to_string(kernel, id),
                    format_number(evaluator.number(id)));
    if (values.size() < kMaxValuesShown && std::ranges::count(values, text) == 0)
      values.push_back(text);
  } catch (const Undefined&) {
    // It is in an arm that was not taken.
    return;
  }
}

}  // namespace

double slack_of(const ir::Kernel& kernel, FormulaId equation) {
  return numerics::slack_of(kernel, equation);
}

bool is_met(ContractEvaluator& evaluator, FormulaId condition) {
  if (evaluator.holds(condition)) return true;
  const double slack = slack_of(evaluator.kernel(), condition);
  if (slack == 0) return false;
  const std::vector<FormulaId>& sides = ir::contract_of(evaluator.kernel())[condition].operands;
  const double left = evaluator.real(sides[0]);
  const double right = evaluator.real(sides[1]);
  return std::fabs(left - right) <= slack * std::min(std::fabs(left), std::fabs(right));
}

Finding undefined_finding(const ContractEvaluator& evaluator, const ir::Clause& clause,
                          const Undefined& fault) {
  Finding finding(codes::kContractUndefined,
                  ir::contract_of(evaluator.kernel())[fault.formula].location, fault.message);
  if (!clause.ranges.empty()) finding.label = "at " + evaluator.describe_instance(clause);
  if (fault.cause == Undefined::Cause::OutOfBounds) {
    finding.hint =
        "give the clause its range with `for i < N:` or `if`, or add the `requires` that keeps the "
        "subscript in range";
  }
  return finding;
}

std::optional<Finding> breach_of(ContractEvaluator& evaluator, const ir::Clause& clause) {
  try {
    if (evaluator.for_each_instance(clause, [&] { return is_met(evaluator, clause.subject); }))
      return std::nullopt;
  } catch (const Undefined& fault) {
    return undefined_finding(evaluator, clause, fault);
  }
  const ir::Kernel& kernel = evaluator.kernel();
  Finding finding(codes::kAssertFailed, clause.location,
                  fmt::format("the inputs break `requires {}`", ir::to_string(kernel, clause)));
  std::vector<std::string> values;
  add_values(evaluator, clause.subject, values);
  finding.label = joined(values);
  finding.hint = "give a shape and inputs that the contract allows";
  return finding;
}

std::optional<Finding> for_each_unset(ContractEvaluator& evaluator, const ir::Clause& clause,
                                      const std::function<void(int, int64_t)>& visit) {
  const int parameter = ir::contract_of(evaluator.kernel())[clause.subject].tensor.parameter;
  try {
    evaluator.for_each_instance(clause, [&] {
      visit(parameter, evaluator.element_of(clause.subject));
      return true;
    });
  } catch (const Undefined& fault) {
    return undefined_finding(evaluator, clause, fault);
  }
  return std::nullopt;
}

bool is_breach(const ir::Kernel& kernel, const Finding& finding) {
  return finding.code == &codes::kAssertFailed &&
         std::ranges::count(ir::contract_of(kernel).requirements, finding.location,
                            &ir::Clause::location) > 0;
}

}  // namespace croq::interp
