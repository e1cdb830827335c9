#pragma once

#include <functional>

#include "ir/kernel.h"

/// Rewrites of a backend's private copy of a kernel. Each keeps its meaning.
namespace croq::codegen {

/// Gives each `Fill` and `Copy` of the host a launch of its own, with the whole grid as its team.
void launch_host_tiles(ir::Kernel& kernel);

/// Drops the barriers that the author did not write and that order nothing.
void drop_redundant_barriers(ir::Kernel& kernel);

/// Moves each wait that completes a plain warpgroup MMA down to the first statement that could
/// tell, so that neighbouring MMAs are in flight together.
void sink_mma_waits(ir::Kernel& kernel);

/// All of them, in order.
void run_passes(ir::Kernel& kernel);

/// Replaces every region under `owner`, innermost first. `rewrite` may add statements.
void rewrite_regions(ir::Kernel& kernel, ir::StmtId owner,
                     const std::function<ir::Region(const ir::Region&)>& rewrite);

std::vector<ir::StmtId> launches_of(const ir::Kernel& kernel);

}  // namespace croq::codegen
