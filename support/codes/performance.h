#pragma once

#include "support/finding.h"

/// Notes on the code that a backend makes.
namespace croq::codes {

#define CROQ_CODE(constant, ...) extern const Code constant;
#include "support/codes/performance.def"
#undef CROQ_CODE

}  // namespace croq::codes
