#pragma once

#include <string>
#include <vector>

#include "driver/console.h"

namespace croq::driver {

/// Runs `croq WORDS...` and returns its exit status.
int run_cli(const std::vector<std::string>& words, Console& console);

}  // namespace croq::driver
