#pragma once

#include "ir/kernel.h"

namespace croq::api {

/// The kernel without the scalar code that only computes the values of its outputs. It makes the
/// same accesses, so the same shapes suit it, and the solver need not reason about data to find
/// them.
ir::Kernel skeleton_of(ir::Kernel kernel);

}  // namespace croq::api
