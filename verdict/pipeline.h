#pragma once

#include "verdict/verify.h"

namespace croq::verdict {

struct Verification {
  KernelReport report;
  Findings findings;
  /// Whether all six properties are proved, if only under the conditions that warnings state.
  bool is_proved_as_required = false;
};

/// `verify_kernel` without the search for fixes, and apart from any file.
Verification run_pipeline(const ir::Kernel& kernel, const Options& options);

}  // namespace croq::verdict
