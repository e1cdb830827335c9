#include <algorithm>
#include <optional>

#include "codegen/passes/passes.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/regions.h"
#include "ir/walk.h"

namespace croq::codegen {
namespace {

using ir::StmtId;

bool stays_in_flight(const ir::Stmt& stmt) {
  return ir::effects_of(stmt).starts == ir::Pending::Mma;
}

class Sinker {
 public:
  Sinker(ir::Kernel& kernel, StmtId launch) : kernel_(kernel) {
    ir::walk(kernel, {launch}, [&](StmtId, const ir::Stmt& stmt) {
      if (!stays_in_flight(stmt)) return;
      const auto& mma = std::get<ir::Mma>(stmt.op);
      accumulators_.insert(kernel[mma.accumulator].buffer);
      in_use_.insert(kernel[mma.accumulator].buffer);
      if (!ir::is_common(kernel.buffer_of(mma.a))) in_use_.insert(kernel[mma.a].buffer);
    });
  }

  /// The regions inside this one have been done already.
  ir::Region sink(const ir::Region& region) {
    ir::Region result;
    StmtId held;
    const auto release = [&] {
      if (held) result.push_back(std::exchange(held, {}));
    };
    for (const StmtId id : region) {
      if (completes_all(id)) {
        held = id;
        continue;
      }
      if (const StmtId wait = take_trailing_wait(id)) {
        // It also stands for the one held so far, even if the loop never runs.
        held = wait;
      } else if (held && stays_in_flight(kernel_[id]) && cannot_tell(id)) {
        ++std::get<ir::WaitMma>(kernel_.stmts[held].op).pending;
      } else if (!cannot_tell(id) || ir::contains<ir::Mma>(kernel_, {id})) {
        release();
      }
      result.push_back(id);
    }
    release();
    return result;
  }

 private:
  bool completes_all(StmtId id) const {
    const auto* wait = std::get_if<ir::WaitMma>(&kernel_[id].op);
    return wait != nullptr && wait->origin == ir::Origin::Added && wait->pending == 0;
  }

  /// Whether the statement works the same with MMAs still in flight, and lets nobody else know.
  bool cannot_tell(StmtId id) const {
    bool blind = true;
    ir::walk(kernel_, {id}, [&](StmtId, const ir::Stmt& stmt) { blind &= is_blind(stmt); });
    return blind;
  }

  bool is_blind(const ir::Stmt& stmt) const {
    if (stays_in_flight(stmt)) {
      return !accumulators_.contains(kernel_[std::get<ir::Mma>(stmt.op).a].buffer);
    }
    if (ir::effects_of(stmt).signals()) return false;
    if (!ir::is_one_of<ir::Assign, ir::Store, ir::If, ir::For, ir::Fill, ir::MoveFragment,
                       ir::Apply, ir::CombineRows, ir::WaitEvent, ir::Assert>(stmt)) {
      return false;
    }
    const ir::BufferUses uses = ir::buffers_of(kernel_, stmt);
    return !uses.touches(in_use_) && std::ranges::none_of(uses.writes, [&](auto buffer) {
      return ir::is_common(kernel_[buffer]);
    });
  }

  /// Removes the wait that ends a loop's body, if nothing else in the loop could tell.
  StmtId take_trailing_wait(StmtId id) {
    auto* loop = std::get_if<ir::For>(&kernel_.stmts[id].op);
    if (loop == nullptr || loop->body.empty() || !completes_all(loop->body.back())) return {};
    const StmtId wait = loop->body.back();
    loop->body.pop_back();
    if (cannot_tell(id)) return wait;
    loop->body.push_back(wait);
    return {};
  }

  ir::Kernel& kernel_;
  ir::BufferSet accumulators_;
  ir::BufferSet in_use_;
};

}  // namespace

void sink_mma_waits(ir::Kernel& kernel) {
  for (const StmtId launch : launches_of(kernel)) {
    Sinker sinker(kernel, launch);
    rewrite_regions(kernel, launch, [&](const ir::Region& region) { return sinker.sink(region); });
  }
}

}  // namespace croq::codegen
