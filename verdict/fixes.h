#pragma once

#include "verdict/pipeline.h"

namespace croq::verdict {

/// Looks for an edit that cures the first fault of synchronisation among a kernel's findings. Only
/// one with which the kernel verifies without any error becomes the finding's fix and its hint.
void suggest_fix(const SourceFile& source, const frontend::Options& language,
                 const ir::Kernel& kernel, const Options& options, Findings& findings);

}  // namespace croq::verdict
