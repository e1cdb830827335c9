#pragma once

#include <vector>

#include "frontend/outline.h"
#include "support/finding.h"

namespace croq::verdict {

/// Small edits that might cure a fault of synchronisation, likeliest first: add or widen a barrier,
/// move a barrier, a wait or a trigger, add a wait, or add `= ready`. None has been checked.
std::vector<Fix> candidate_fixes(const SourceFile& source, const frontend::Outline& outline,
                                 const Finding& finding);

}  // namespace croq::verdict
