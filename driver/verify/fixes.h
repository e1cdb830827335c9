#pragma once

#include "driver/verify/pipeline.h"

namespace croq::driver {

/// Looks for an edit that cures the first fault of synchronisation among a kernel's findings. Only
/// one with which the kernel verifies without any error replaces the finding's hint.
void suggest_fix(const LoadedFile& file, const ir::Kernel& kernel, const Options& options,
                 Findings& findings);

}  // namespace croq::driver
