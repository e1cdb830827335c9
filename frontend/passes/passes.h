#pragma once

#include "frontend/lower/context.h"
#include "frontend/passes/dependence.h"

/// What is decided about a launch once all of it is lowered.
namespace croq::frontend {

/// A finished launch. Adding statements to the kernel would move it, so it is held by value.
struct FinishedLaunch {
  ir::Launch launch;
  ThreadSet threads;
  Dependences dependences;
};

/// Analyses each launch. It may learn facts, and otherwise leaves the kernel complete.
void finish_launches(Context& cx);

/// Confines each unwritten barrier to the units that are sure to reach it.
void confine_barriers(Context& cx, FinishedLaunch& finished);
/// Runs a role on one thread where no other has an effect.
void narrow_roles(Context& cx, FinishedLaunch& finished);
/// Drops the unwritten barriers that have nothing on one side.
void drop_idle_barriers(Context& cx, FinishedLaunch& finished);
void check_swizzled_access(Context& cx, const ir::Launch& launch);
void note_choreo_hazards(Context& cx, const FinishedLaunch& finished);
/// Removes hidden variables that nothing reads, and branches whose condition is a constant.
void clean_up(Context& cx, ir::Launch& launch);

}  // namespace croq::frontend
