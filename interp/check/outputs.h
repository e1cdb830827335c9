#pragma once

#include "interp/state/context.h"

namespace croq::interp {

/// As a kernel ends: reports tainted values in what the caller sees, and gaps in `returned`.
void check_outputs(Context& context, const Allocation* returned, Location end);

}  // namespace croq::interp
