#pragma once

#include "codegen/plan/plan.h"
#include "ir/walk.h"

namespace croq::codegen {

/// What the steps of planning share.
struct Planner {
  Algebra& algebra;
  const ir::Kernel& kernel;
  const ir::Launch& launch;
  const ir::Target& target;
  LaunchPlan plan;

  /// Calls `visit(id, op)` for each statement of one kind.
  template <typename Kind, typename Visit>
  void each(const Visit& visit) const {
    ir::walk(kernel, launch.body, [&](ir::StmtId id, const ir::Stmt& stmt) {
      if (const auto* op = std::get_if<Kind>(&stmt.op)) visit(id, *op);
    });
  }
  bool is_in(ir::ViewId view, ir::Storage storage) const {
    return kernel.buffer_of(view).storage == storage;
  }
};

// In the order in which they run.
void plan_shared_layouts(Planner& planner);
void plan_mmas(Planner& planner);
void plan_fragments(Planner& planner);
void plan_implied_fills(Planner& planner);
void plan_tma_copies(Planner& planner);
void plan_deferred_stores(Planner& planner);
void plan_barriers(Planner& planner);
/// Refuses a launch that would hang because threads in lockstep wait for each other.
void check_lockstep(Planner& planner);
void plan_proxy_fences(Planner& planner);
void plan_registers(Planner& planner);

/// An operand of an MMA, indexed [M or N, K].
Tile operand_tile(Planner& planner, ir::ViewId view, bool transposed);
/// The warps of the unit that owns a fragment.
int warps_of(const Planner& planner, ir::BufferId fragment);

}  // namespace croq::codegen
