#pragma once

#include <vector>

#include <string>
#include "driver/command.h"

namespace croq::driver {

/// `--tree`, or else the file's name with `.tune.db`, in the working folder.
std::string tree_path(const std::string& given, const std::string& source_path);

/// Throws `UsageError` if an option names a destination that is a `.co` file, an input of the
/// command, another option's destination, or in a folder that is not there. Each of `flags` whose
/// value is a FILE, DIR or PATH counts as a destination unless it is known to be only read.
void check_destinations(const std::vector<Flag>& flags, const Options& options);

}  // namespace croq::driver
