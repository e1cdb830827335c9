#pragma once

#include <optional>
#include <vector>

#include "interp/contract/evaluator.h"

namespace croq::interp {

/// A comparison that gives elements of an output in terms of the inputs alone.
struct Equation {
  /// An `Element`.
  ir::FormulaId element;
  ir::FormulaId value;
};

std::optional<Equation> as_equation(const ir::Contract& contract, ir::FormulaId condition);

/// What an `ensures` says that this element equals, if one is an equation for it. It throws as the
/// evaluator does.
std::optional<long double> promised_value(ContractEvaluator& evaluator, ir::TensorRef output,
                                          int64_t element);

}  // namespace croq::interp
