#pragma once

#include <optional>

#include "interp/run.h"

namespace croq::verdict {

/// Runs the kernel twice, and gives a finding if it leaves part of a tensor parameter as it was.
/// One run cannot tell that this is a mistake: the caller knows that all of it is written at other
/// shapes.
std::optional<Finding> find_unwritten(const ir::Kernel& kernel, ir::BufferId output,
                                      const Scenario& scenario, const interp::RunOptions& how);

}  // namespace croq::verdict
