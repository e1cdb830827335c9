#pragma once

#include "difftest/job.h"

namespace croq::difftest {

/// Throws `UsageError` unless the sizes and indices of a unit fit each other, so that the code
/// that runs a unit from a file may rely on them.
void check_consistency(const Unit& unit);

}  // namespace croq::difftest
