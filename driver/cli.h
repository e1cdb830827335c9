#pragma once

#include <string>
#include <vector>

#include "driver/console.h"

namespace croq::driver {

class Command;

/// Parses the words that follow a command's name, and runs it. Throws `UsageError`.
int run_command(Command& command, const std::vector<std::string>& words, Console& console);

/// Runs `croq WORDS...` and returns its exit status.
int run_cli(const std::vector<std::string>& words, Console& console);

}  // namespace croq::driver
