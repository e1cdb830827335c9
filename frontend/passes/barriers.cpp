#include <algorithm>

#include "frontend/passes/passes.h"
#include "ir/walk.h"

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
    if (dependences.reach(id, !participants.mask) == Scope::Cluster) return true;
    participants.scope = Scope::Block;
  }
  if (participants.scope == Scope::Block && !participants.mask &&
      dependences.reach(id, true) >= Scope::Block) {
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
    for (ir::Region* inner : regions_of(cx.kernel.stmts[id])) confine_all(cx, finished, *inner);
  }
}

/// Whether no other thread can tell when this statement runs.
bool is_private(const Context& cx, ir::StmtId id) {
  const auto* assign = std::get_if<ir::Assign>(&cx.kernel[id].op);
  return assign != nullptr && !cx.know.reads_memory(assign->value);
}

class Tidier {
 public:
  Tidier(Context& cx, const FinishedLaunch& finished) : cx_(cx), finished_(finished) {}

  /// `first` and `last` say whether nothing that matters comes before or after the region.
  void tidy(ir::Region& region, bool first, bool last) {
    merge_neighbours(region);
    const auto is_idle = [&](ir::StmtId id) {
      const ir::Barrier* barrier = unwritten_barrier(cx_, id);
      return barrier != nullptr && barrier->participants.scope <= Scope::Block;
    };
    while (last && !region.empty() && is_idle(region.back())) region.pop_back();
    for (size_t nth = 0; nth < region.size(); ++nth) {
      if (first && is_idle(region[nth])) {
        region.erase(region.begin() + nth--);
        continue;
      }
      ir::Stmt& stmt = cx_.kernel.stmts[region[nth]];
      const bool loops = is_any<ir::For, ir::While>(stmt);
      const bool ends = last && (nth + 1 == region.size() || only_other_roles_follow(region, nth));
      for (ir::Region* inner : regions_of(stmt)) tidy(*inner, first && !loops, ends && !loops);
      first = first && is_private(cx_, region[nth]);
    }
  }

 private:
  bool only_other_roles_follow(const ir::Region& region, size_t nth) {
    const auto threads = [&](ir::StmtId id) {
      const auto* role = std::get_if<ir::Role>(&cx_.kernel[id].op);
      return role != nullptr ? cx_.know.threads_where(role->participants.mask) : ThreadSet().set();
    };
    const ThreadSet own = threads(region[nth]);
    return std::all_of(region.begin() + nth + 1, region.end(),
                       [&](ir::StmtId id) { return (threads(id) & own).none(); });
  }

  /// Whether every pair of threads that meets at `inner` meets at `outer`.
  bool covers(ir::StmtId outer, ir::StmtId inner) const {
    const auto* wide = std::get_if<ir::Barrier>(&cx_.kernel[outer].op);
    const ir::Barrier* narrow = unwritten_barrier(cx_, inner);
    if (wide == nullptr || narrow == nullptr) return false;
    if (wide->participants.scope >= narrow->participants.scope)
      return wide->origin <= narrow->origin ||
             wide->participants.scope > narrow->participants.scope;
    return narrow->participants.scope <= Scope::Block && finished_.dependences.knows(inner) &&
           wide->origin <= narrow->origin &&
           split_by_unit(finished_.dependences.threads_at(inner), wide->participants.scope)
                   .size() == 1;
  }

  void merge_neighbours(ir::Region& region) const {
    ir::Region kept;
    std::optional<size_t> barrier;
    for (const ir::StmtId id : region) {
      if (barrier && covers(kept[*barrier], id)) continue;
      if (barrier && covers(id, kept[*barrier])) kept.erase(kept.begin() + *barrier);
      if (std::holds_alternative<ir::Barrier>(cx_.kernel[id].op)) {
        barrier = kept.size();
      } else if (!is_private(cx_, id)) {
        barrier.reset();
      }
      kept.push_back(id);
    }
    region = std::move(kept);
  }

  Context& cx_;
  const FinishedLaunch& finished_;
};

}  // namespace

void confine_barriers(Context& cx, FinishedLaunch& finished) {
  confine_all(cx, finished, finished.launch.body);
}

void tidy_barriers(Context& cx, FinishedLaunch& finished) {
  Tidier(cx, finished).tidy(finished.launch.body, true, true);
}

}  // namespace croq::frontend
