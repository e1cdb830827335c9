#pragma once

#include "support/finding.h"

/// Faults that a run or a proof shows.
namespace croq::codes {

#define CROQ_CODE(constant, ...) extern const Code constant;
#include "support/codes/fault.def"
#undef CROQ_CODE

}  // namespace croq::codes
