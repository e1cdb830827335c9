#pragma once

#include <functional>

#include "ir/analysis/facts.h"
#include "ir/kernel.h"
#include "ir/target.h"

/// The steps of `optimise`. Each keeps the meaning of every call that it does not refuse.
namespace croq::codegen {

/// Makes the kernel begin with exact checks of what the proofs and the hardware assume of its
/// arguments.
void add_entry_checks(ir::Kernel& kernel, const ir::Target& target);

/// Checks at the kernel's start each assert of the host that the arguments decide. Gives those.
ir::Region hoist_asserts(ir::Kernel& kernel);

/// Gives each `Fill` and `Copy` of the host a launch of its own, in which the whole grid takes
/// part.
void launch_host_tiles(ir::Kernel& kernel);

/// Drops the barriers that the author did not write and that order nothing.
void drop_redundant_barriers(ir::Kernel& kernel);

/// Moves each wait that completes a plain warpgroup MMA down to the first statement that could
/// tell, so that neighbouring MMAs are in flight together.
void sink_mma_waits(ir::Kernel& kernel);

/// Turns loops in which threads copy single elements to shared memory into copies of 16 bytes.
void regroup_element_copies(ir::Kernel& kernel);

/// Gives a loop of synchronous copies to shared memory several stages, and starts the copies early.
void pipeline_loops(ir::Kernel& kernel, const ir::Target& target);

/// Starts neighbouring copies to shared memory together.
void overlap_copies(ir::Kernel& kernel);

/// Merges the accesses of a short loop to neighbouring elements.
void widen_accesses(ir::Kernel& kernel);

/// Makes the loads of several iterations before any is used.
void batch_loads(ir::Kernel& kernel);

/// Replaces each loop of a GPU's launch, outside any `Apply`, that has only assignments, stores and
/// branches. The facts have entered the launch.
using LoopRewrite = std::function<ir::Region(ir::Facts& facts, ir::StmtId launch, ir::StmtId loop)>;
void rewrite_plain_loops(ir::Kernel& kernel, const LoopRewrite& rewrite);

using RegionRewrite = std::function<ir::Region(const ir::Region&)>;

/// Replaces every region under `owner`, innermost first. `rewrite` may add statements.
void rewrite_regions(ir::Kernel& kernel, ir::StmtId owner, const RegionRewrite& rewrite);
/// The same for the whole kernel, its body last.
void rewrite_regions(ir::Kernel& kernel, const RegionRewrite& rewrite);

/// Visits the statements outside every launch, and the launches themselves.
void walk_host(const ir::Kernel& kernel, const ir::Region& region,
               const std::function<void(ir::StmtId)>& visit);

std::vector<ir::StmtId> launches_of(const ir::Kernel& kernel);

}  // namespace croq::codegen
