#include "numerics/slack.h"

#include <algorithm>

#include "numerics/convert.h"

namespace croq::numerics {

double slack_of(const ir::Kernel& kernel, ir::FormulaId equation) {
  constexpr double kRoundingsAllowed = 4;
  const ir::Contract& contract = ir::contract_of(kernel);
  const ir::Formula& formula = contract[equation];
  if (formula.form != ir::Form::Operation || formula.op != ir::Op::Equal ||
      contract[formula.operands[0]].sort != ir::Sort::Real) {
    return 0;
  }
  const auto is_plain = [&](ir::FormulaId side) { return contract[side].form < ir::Form::Named; };
  if (std::ranges::all_of(formula.operands, is_plain)) return 0;
  double slack = 0;
  ir::walk(contract, equation, [&](ir::FormulaId, const ir::Formula& part) {
    if (part.form != ir::Form::Element || part.sort != ir::Sort::Real) return;
    const ir::Type type = kernel[kernel.parameters[part.tensor.parameter].buffer].type;
    slack = std::max(slack, kRoundingsAllowed * unit_roundoff(type));
  });
  return slack;
}

}  // namespace croq::numerics
