#pragma once

#include "support/finding.h"

/// Rules that the frontend checks.
namespace croq::codes {

#define CROQ_CODE(constant, ...) extern const Code constant;
#include "support/codes/language.def"
#undef CROQ_CODE

}  // namespace croq::codes
