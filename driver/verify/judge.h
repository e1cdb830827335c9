#pragma once

#include "driver/verify/runner.h"

namespace croq::driver {

/// Whether it is a race, a barrier fault or a deadlock.
bool is_concurrency_fault(const Finding& finding);

/// Whether two findings of different runs are one mistake.
bool is_same_mistake(const Finding& a, const Finding& b);

/// Turns what the runs showed into the report's findings: one for each mistake, with its severity,
/// its smallest case and the `assert` that rules it out. `analysis` has the final requirements, and
/// `typical` satisfies them. It may make further runs.
Findings judge(const verifier::Analysis& analysis, const Scenario& typical, Runner& runner);

}  // namespace croq::driver
