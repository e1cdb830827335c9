#pragma once

#include "verdict/verify.h"

namespace croq::verdict {

struct Verification {
  KernelReport report;
  Findings findings;
};

/// `verify_kernel` without the search for fixes, and apart from any file.
Verification run_pipeline(const ir::Kernel& kernel, const Options& options);

}  // namespace croq::verdict
