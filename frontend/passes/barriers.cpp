#include <algorithm>

#include "frontend/passes/passes.h"
#include "ir/analysis/barriers.h"
#include "ir/analysis/regions.h"

namespace croq::frontend {
namespace {

using ir::Origin;
using ir::Scope;

const ir::Barrier* unwritten_barrier(const Context& cx, ir::StmtId id) {
  const auto* barrier = std::get_if<ir::Barrier>(&cx.kernel[id].op);
  return barrier != nullptr && barrier->origin != Origin::Written ? barrier : nullptr;
}

/// Whether the barrier stays, perhaps for smaller units than it was meant for.
bool confine(Context& cx, const FinishedLaunch& finished, ir::StmtId id) {
  auto& barrier = std::get<ir::Barrier>(cx.kernel.stmts[id].op);
  const Dependences& dependences = finished.dependences;
  ir::Participants& participants = barrier.participants;
  // Threads that have left the launch count as arrived at a barrier of the whole block or cluster.
  if (participants.scope == Scope::Cluster) {
    const Scope reach =
        participants.mask ? dependences.reach(id) : dependences.reach_despite_exits(id);
    if (reach == Scope::Cluster) return true;
    participants.scope = Scope::Block;
  }
  if (participants.scope == Scope::Block && !participants.mask &&
      dependences.reach_despite_exits(id) >= Scope::Block) {
    return finished.threads.count() > 1;
  }
  participants.scope = std::min(participants.scope, dependences.reach(id));
  return split_by_unit(dependences.threads_at(id), participants.scope).size() <
         dependences.threads_at(id).count();
}

void confine_all(Context& cx, const FinishedLaunch& finished, ir::Region& region) {
  std::erase_if(region, [&](ir::StmtId id) {
    return unwritten_barrier(cx, id) != nullptr && !confine(cx, finished, id);
  });
  for (const ir::StmtId id : region) {
    for (ir::Region* inner : ir::regions_of(cx.kernel.stmts[id])) confine_all(cx, finished, *inner);
  }
}

}  // namespace

void confine_barriers(Context& cx, FinishedLaunch& finished) {
  confine_all(cx, finished, finished.launch.body);
}

void drop_idle_barriers(Context& cx, FinishedLaunch& finished) {
  ir::Region& body = finished.launch.body;
  ir::erase_statements(
      cx.kernel, body,
      ir::idle_barriers(cx.kernel, body, cx.know.thread_values(), finished.threads));
}

}  // namespace croq::frontend
