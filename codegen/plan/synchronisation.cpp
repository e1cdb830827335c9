#include <algorithm>

#include "codegen/plan/planner.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/regions.h"
#include "ir/analysis/reuse.h"
#include "ir/fragment_layout.h"

namespace croq::codegen {
namespace {

bool within_one_warp(const FixedParticipants& participants) {
  return participants.run.first / ir::kWarpSize ==
         (participants.run.first + participants.run.size - 1) / ir::kWarpSize;
}

/// Whether an arrival from another block may be what orders two accesses of global memory. A TMA
/// store is complete only when the launch ends, and the store of a fragment fences by itself.
bool communicates_globally(Planner& planner) {
  bool arrives = false;
  planner.each<ir::Arrive>(
      [&](ir::StmtId, const ir::Arrive& arrive) { arrives |= arrive.cluster; });
  bool writes = false;
  ir::walk(planner.kernel, planner.launch.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    if (ir::effects_of(stmt).uses_copy_engine) return;
    for (const ir::BufferId buffer : ir::buffers_of(planner.kernel, stmt).writes) {
      writes |=
          planner.kernel[buffer].storage == ir::Storage::Global &&
          (!ir::is_one_of<ir::MoveFragment>(stmt) || planner.plan.uses.reads.contains(buffer));
    }
  });
  return arrives && writes;
}

/// The copy engine and the tensor cores reach memory through another proxy than ordinary accesses,
/// and no barrier orders the two. A thread must fence between its ordinary access and the point at
/// which it lets such an operation go ahead. Each fence is put as far out of loops as it can be.
class FencePlacer {
 public:
  /// An ordinary read needs an order only with a later load, which no MMA lets go ahead.
  enum class Accesses : uint8_t { Reads, Writes };

  FencePlacer(Planner& planner, Accesses accesses)
      : planner_(planner), kernel_(planner.kernel), reads_(accesses == Accesses::Reads) {
    ir::walk(kernel_, planner.launch.body, [&](ir::StmtId id, const ir::Stmt& stmt) {
      if (is_asynchronous(id))
        asynchronous_.add(ir::with_partners(engine_uses(id), planner.launch.reuses));
      const ir::Effects effects = ir::effects_of(stmt);
      if (effects.starts == ir::Pending::Future && !effects.uses_copy_engine) {
        in_any_copy_.add(ir::buffers_of(kernel_, stmt));
      }
    });
  }

  /// Gives what is still to be fenced at the end of the region.
  ProxyFence place(const ir::Region& region, ProxyFence owed) {
    for (const ir::StmtId id : region) {
      const ir::Stmt& stmt = kernel_[id];
      if (!lets_go(id)) {
        ir::walk(kernel_, {id}, [&](ir::StmtId inner, const ir::Stmt&) {
          owed = std::max(owed, owed_after(inner));
        });
        continue;
      }
      add(planner_.plan.fences_before, id, owed);
      owed = owed_after(id);
      for (const ir::Region* nested : ir::operands_of(stmt).regions) {
        const ProxyFence left = place(*nested, owed);
        if (is_fenced_in_next_trip(id, left)) {
          owed = std::max(owed, left);
        } else if (!nested->empty()) {
          add(planner_.plan.fences_after, nested->back(), left);
        }
      }
    }
    return owed;
  }

  static void add(std::map<ir::StmtId, ProxyFence>& fences, ir::StmtId id, ProxyFence fence) {
    if (fence != ProxyFence::None) fences[id] = std::max(fences[id], fence);
  }

 private:
  /// Whether it is a loop that has such a fence anyway before it lets anything go.
  bool is_fenced_in_next_trip(ir::StmtId id, ProxyFence fence) const {
    const auto* loop = std::get_if<ir::For>(&kernel_[id].op);
    if (loop == nullptr) return false;
    const auto first =
        std::ranges::find_if(loop->body, [&](ir::StmtId inner) { return lets_go(inner); });
    const auto& fences = planner_.plan.fences_before;
    return first != loop->body.end() && fences.contains(*first) && fences.at(*first) >= fence;
  }

  bool is_asynchronous(ir::StmtId id) const {
    const auto mma = planner_.plan.mmas.find(id);
    return planner_.plan.tmas.contains(id) ||
           (mma != planner_.plan.mmas.end() && mma->second.kind == MmaPlan::Kind::Warpgroup);
  }

  /// What the engine itself touches in an asynchronous statement.
  ir::BufferUses engine_uses(ir::StmtId id) const {
    if (const auto* copy = std::get_if<ir::Copy>(&kernel_[id].op)) {
      return {{kernel_[copy->source].buffer}, {kernel_[copy->destination].buffer}};
    }
    const MmaPlan& plan = planner_.plan.mmas.at(id);
    ir::BufferUses uses{.reads = {plan.shared_b->tile.buffer}};
    if (plan.shared_a) uses.reads.insert(plan.shared_a->tile.buffer);
    return uses;
  }

  bool lets_go(ir::StmtId root) const {
    bool found = false;
    ir::walk(kernel_, {root}, [&](ir::StmtId id, const ir::Stmt& stmt) {
      const ir::Effects effects = ir::effects_of(stmt);
      found |= (reads_ ? planner_.plan.tmas.contains(id) : is_asynchronous(id)) ||
               effects.arrives || effects.fences || effects.jump == ir::Jump::OutOfLaunch;
    });
    // A jump may leave for such a statement, past the end of its region.
    return found || (!ir::effects_of(kernel_[root]).loops &&
                     ir::contains_if(kernel_, {root}, [](const ir::Stmt& stmt) {
                       return ir::effects_of(stmt).ends_iteration();
                     }));
  }

  ProxyFence owed_after(ir::StmtId id) {
    const ir::Stmt& stmt = kernel_[id];
    ir::BufferUses uses = ir::buffers_of(kernel_, stmt);
    // A TMA copy that its thread has to do fences by itself.
    const ir::Effects effects = ir::effects_of(stmt);
    // Any other asynchronous one is fenced when it has been waited for.
    if (effects.uses_copy_engine || effects.starts == ir::Pending::Future) return ProxyFence::None;
    if (is_asynchronous(id)) {
      for (const ir::BufferId buffer : engine_uses(id).reads) uses.reads.erase(buffer);
    }
    if (effects.completes == ir::Pending::Future && !effects.waits) uses.add(in_any_copy_);
    ProxyFence owed = ProxyFence::None;
    const auto check = [&](const ir::BufferSet& buffers, const ir::BufferUses& against) {
      for (const ir::BufferId buffer : buffers) {
        if (!against.touches(buffer)) continue;
        const bool global = kernel_[buffer].storage == ir::Storage::Global;
        owed = std::max(owed, global ? ProxyFence::All : ProxyFence::Shared);
      }
    };
    reads_ ? check(asynchronous_.writes, {.reads = uses.reads}) : check(uses.writes, asynchronous_);
    return owed;
  }

  Planner& planner_;
  const ir::Kernel& kernel_;
  bool reads_;
  ir::BufferUses asynchronous_;
  ir::BufferUses in_any_copy_;
};

/// Whether one block of the launch may learn how far another has got.
bool hears_from_other_blocks(const Planner& planner) {
  return ir::contains_if(planner.kernel, planner.launch.body, [&](const ir::Stmt& stmt) {
    if (const auto* atomic = std::get_if<ir::Atomic>(&stmt.op))
      return atomic->result && planner.is_in(atomic->view, ir::Storage::Global);
    if (const auto* barrier = std::get_if<ir::Barrier>(&stmt.op))
      return barrier->participants.scope > ir::Scope::Block;
    const auto* arrive = std::get_if<ir::Arrive>(&stmt.op);
    return (arrive != nullptr && arrive->cluster) || ir::effects_of(stmt).is_opaque;
  });
}

/// A proxy fence counts only for the copy engine of its own block, so the one that follows another
/// block's ordinary access is not enough. The issuer fences again.
void fence_acquired_data(Planner& planner) {
  if (!hears_from_other_blocks(planner)) return;
  ir::BufferUses ordinary;
  ir::walk(planner.kernel, planner.launch.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    if (!ir::effects_of(stmt).uses_copy_engine) ordinary.add(ir::buffers_of(planner.kernel, stmt));
  });
  for (const auto& [id, tma] : planner.plan.tmas) {
    const auto& copy = std::get<ir::Copy>(planner.kernel[id].op);
    const bool conflicts = planner.is_in(copy.source, ir::Storage::Global)
                               ? ordinary.writes.contains(planner.kernel[copy.source].buffer)
                               : ordinary.touches(planner.kernel[copy.destination].buffer);
    if (conflicts) FencePlacer::add(planner.plan.fences_before, id, ProxyFence::All);
  }
}

}  // namespace

std::optional<FixedParticipants> LaunchPlan::hardware_participants(
    Algebra& algebra, const ir::Participants& participants) const {
  auto fixed = fix_participants(algebra, participants, threads);
  if (!fixed || within_one_warp(*fixed) || fixed->run.size == threads) return fixed;
  const bool numbered = std::ranges::all_of(
      fixed->units, [&](int unit) { return barrier_ids.contains(fixed->run_in(unit)); });
  return numbered ? fixed : std::nullopt;
}

void plan_barriers(Planner& planner) {
  LaunchPlan& plan = planner.plan;
  std::vector<int> spare;
  for (int id = plan.features.named_barriers; id > 0; --id) spare.push_back(id);
  planner.each<ir::NamedBarrier>([&](ir::StmtId, const ir::NamedBarrier& barrier) {
    const Range taken = planner.algebra.facts().range(barrier.id);
    std::erase_if(spare, [&](int id) { return id >= taken.low && id <= taken.high; });
  });
  planner.each<ir::Barrier>([&](ir::StmtId, const ir::Barrier& barrier) {
    const ir::Participants& participants = barrier.participants;
    plan.has_grid_barrier |= participants.scope == ir::Scope::Grid;
    if (participants.scope > ir::Scope::Block) return;
    if (participants.scope == ir::Scope::Block &&
        !essential_mask(planner.algebra, participants.mask))
      return;
    if (plan.hardware_participants(planner.algebra, participants)) return;
    const auto fixed = fix_participants(planner.algebra, participants, plan.threads);
    if (!fixed || !fixed->run.whole_warps() || spare.size() < fixed->units.size()) {
      plan.shared.flags = 0;
      return;
    }
    for (const int unit : fixed->units) {
      if (plan.barrier_ids.emplace(fixed->run_in(unit), spare.back()).second) spare.pop_back();
    }
  });
  if (plan.features.software_barriers &&
      (!plan.barrier_ids.empty() ||
       ir::contains<ir::NamedBarrier>(planner.kernel, planner.launch.body)))
    plan.shared.gates = 0;
  plan.strong_cluster_events = planner.launch.cluster_size > 1 && communicates_globally(planner);
}

void plan_proxy_fences(Planner& planner) {
  // A thread that has ended counts as arrived at a block barrier that another role goes on to.
  bool outlived = false;
  planner.each<ir::Role>([&](ir::StmtId id, const ir::Role&) {
    ir::walk(planner.kernel, {id}, [&](ir::StmtId, const ir::Stmt& stmt) {
      const auto* barrier = std::get_if<ir::Barrier>(&stmt.op);
      outlived |= barrier != nullptr && barrier->participants.scope >= ir::Scope::Block &&
                  !barrier->participants.mask;
    });
  });
  for (const auto accesses : {FencePlacer::Accesses::Reads, FencePlacer::Accesses::Writes}) {
    const ProxyFence owed =
        FencePlacer(planner, accesses).place(planner.launch.body, ProxyFence::None);
    if (outlived) FencePlacer::add(planner.plan.fences_after, planner.launch.body.back(), owed);
  }
  fence_acquired_data(planner);
}

}  // namespace croq::codegen
