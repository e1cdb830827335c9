#pragma once

#include <string>

#include "interp/state/resident_blocks.h"

/// What an observer or a debugger may do with a run that is under way.
namespace croq::interp {

/// Some threads of one block, executing one statement.
struct Step {
  Context& context;
  ResidentBlocks& resident;
  Block& block;
  const ActiveLanes& active;
  ir::StmtId stmt;

  const ir::Kernel& kernel() const { return context.kernel; }
  Location location() const { return context.kernel[stmt].location; }
  Step with(const ActiveLanes& others) const { return {context, resident, block, others, stmt}; }
  Moment moment() const { return resident.moment(block, active.set(), stmt); }
  /// Who the thread of a lane is, and at which iteration.
  std::string describe(int lane) const {
    return context.describe(resident.moment(block, ThreadSet::only(active[lane]), stmt));
  }
  Allocation& allocation(ir::ViewId view) const {
    return resident.allocation(block, context.kernel[view].buffer);
  }
};

/// With `needed` false the faults and taints are right, but floats need not be.
Lanes evaluate(const Step& step, ir::ExprId id, bool needed = true);

/// As the language prints it.
std::string format_value(ir::Type type, Scalar value);

/// Leaves only `kept` in the converged set. The others become a converged set of their own at `pc`.
void diverge(Block& block, ConvergedThreads& converged, const ThreadSet& kept, uint32_t pc);

/// "full[2]", or "named barrier 3".
std::string slot_name(const Context& context, int slot);

}  // namespace croq::interp
