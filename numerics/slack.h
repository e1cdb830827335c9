#pragma once

#include "ir/contract.h"

namespace croq::numerics {

/// The relative error that a `requires` allows an equation of reals. Inputs are rounded, so a
/// computed real equals whatever is within a few roundings of it. It is 0 for any other formula.
double slack_of(const ir::Kernel& kernel, ir::FormulaId equation);

}  // namespace croq::numerics
