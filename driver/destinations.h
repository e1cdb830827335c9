#pragma once

#include <vector>

#include "driver/command.h"

namespace croq::driver {

/// Throws `UsageError` if an option names a destination that is a `.co` file, an input of the
/// command, another option's destination, or in a folder that is not there. Each of `flags` whose
/// value is a FILE, DIR or PATH counts as a destination unless it is known to be only read.
void check_destinations(const std::vector<Flag>& flags, const Options& options);

}  // namespace croq::driver
