#pragma once

#include "verdict/runner.h"

namespace croq::verdict {

/// Whether it says that the kernel is wrong, unlike a note or a limit.
bool is_fault(const Finding& finding);
bool is_ignored(const ir::Kernel& kernel, const Finding& finding);

/// Whether it is a race, a barrier fault or a deadlock.
bool is_concurrency_fault(const Finding& finding);

/// Turns what the runs showed into the report's findings: one for each mistake, with its severity,
/// its smallest case and the `assert` that rules it out. `analysis` has the final requirements, and
/// `typical` satisfies them. `certain` are faults that need no run. It may make further runs.
Findings judge(const verifier::Analysis& analysis, const Scenario& typical, Runner& runner,
               Findings certain);

}  // namespace croq::verdict
