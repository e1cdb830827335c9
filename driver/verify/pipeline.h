#pragma once

#include "driver/verify/verify.h"

namespace croq::driver {

struct Verification {
  KernelReport report;
  Findings findings;
};

/// `verify_kernel` without the search for fixes, and apart from any file.
Verification run_pipeline(const ir::Kernel& kernel, const Options& options,
                          const VerifySettings& settings);

}  // namespace croq::driver
