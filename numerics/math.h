#pragma once

#include "ir/expr.h"

namespace croq::numerics {

/// A math builtin in `F32` or `F64`. `second` matters only to `Atan2` and `Pow`.
double evaluate(ir::MathFunction function, ir::Type type, double first, double second);

}  // namespace croq::numerics
