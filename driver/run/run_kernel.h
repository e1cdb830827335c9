#pragma once

#include <map>
#include <string>

#include "driver/load.h"
#include "driver/run/expect.h"
#include "driver/run/findings.h"

namespace croq::driver {

/// What to do with a kernel's outputs: each tensor that it writes, and `result`.
struct OutputRequest {
  /// Empty means that none are written.
  std::string directory;
  /// The path of an array for each name.
  std::map<std::string, std::string> expected;
  Tolerance tolerance;
};

/// Runs one kernel on the inputs that the options give. Throws `UsageError`, before running it
/// where it can, if they or the request do not fit the kernel.
void run_kernel(LoadedFile& file, const ir::Kernel& kernel, const OutputRequest& request,
                const Options& options, Console& console, RunFindings& findings);

}  // namespace croq::driver
