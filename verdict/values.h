#pragma once

#include "support/report.h"
#include "verdict/options.h"

namespace croq::verdict {

struct ValueReport {
  Outcome outcome;
  /// No `croq-ignore` comment has been applied to them.
  Findings findings;
  /// Whether some run was of a whole grid, which shows what the kernel leaves unwritten.
  bool saw_whole_grid = false;
};

/// The property `value` by itself, for a kernel that has an `ensures` or a reference. Inputs on
/// which it has a fault of another kind are passed over. Throws `UsageError` if the given inputs do
/// not fit.
ValueReport judge_values(const ir::Kernel& kernel, const Options& options);

}  // namespace croq::verdict
