#pragma once

#include "verdict/pipeline.h"

namespace croq::verdict {

/// Looks for an edit that cures the kernel's first error or, if it has none, its first warnings.
/// One becomes the finding's first fix and its hint only if the edited kernel verifies with no
/// error, no new warning and no new requirement, and does no less work.
void suggest_fixes(FileReport& file, const frontend::Options& language, const ir::Kernel& kernel,
                   const Options& options, const KernelReport& report);

}  // namespace croq::verdict
