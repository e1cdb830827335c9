// A loop that fills shared buffers and then computes on them gets several stages of each buffer,
// and starts the transfers of a later iteration before it computes:
//
//     barrier; start the first `distance` iterations
//     for each iteration: wait for its copies; barrier; start one more; compute
//
// That one barrier shows every thread the data, and shows that all have finished with the stage
// which is filled next. A buffer is staged only if each iteration writes all of it before reading
// any, and nothing outside the loop uses it.

#include <algorithm>

#include "codegen/passes/loop_accesses.h"
#include "codegen/passes/passes.h"
#include "codegen/passes/stages.h"
#include "codegen/passes/transfers.h"
#include "codegen/plan/tile.h"
#include "ir/analysis/regions.h"
#include "ir/query.h"
#include "ir/walk.h"

namespace croq::codegen {
namespace {

using ir::ExprId;
using ir::Op;
using ir::StmtId;

/// With fewer, the first copies are most of the work.
constexpr int64_t kLeastTrips = 3;
/// Eight rows of the widest swizzle.
constexpr int64_t kTmaAlignment = 1024;
/// Each takes a register.
constexpr int64_t kMaxLookups = 8;

class Pipeliner {
 public:
  Pipeliner(PlainLaunch& launch, StmtId id, const ir::Target& target, TmaLoads loads)
      : launch_(launch),
        kernel_(launch.kernel),
        target_(target),
        id_(id),
        loop_(std::get<ir::For>(kernel_[id].op)),
        emit_(kernel_, kernel_[id].location),
        tma_loads_(std::move(loads)) {}

  ir::Region run() {
    const bool jumps = ir::contains_if(kernel_, loop_.body, [](const ir::Stmt& stmt) {
      return ir::effects_of(stmt).jump != ir::Jump::None ||
             ir::effects_of(stmt).completes == ir::Pending::Future;
    });
    if (jumps || !counts_from_zero(kernel_, loop_) ||
        launch_.facts.range(loop_.end).high < kLeastTrips)
      return {id_};
    split();
    if (staged_.empty() || !can_stage_tma() ||
        !std::ranges::all_of(staged_, [&](ir::BufferId buffer) { return can_stage(buffer); }))
      return {id_};
    stages_ = choose_stages(launch_, staged_, launch_.facts.range(loop_.end).high, target_);
    return stages_ < 2 ? ir::Region{id_} : build();
  }

 private:
  /// Whether an earlier iteration can run the statement for a later one.
  bool is_foreseeable(StmtId root, const std::set<ir::VariableId>& unknown) const {
    return !ir::contains_if(kernel_, {root}, [&](const ir::Stmt& stmt) {
      bool waits = false;
      ir::walk_exprs(kernel_, stmt, [&](ExprId, const ir::Expr& expr) {
        waits |= unknown.contains(expr.variable);
      });
      return waits;
    });
  }

  void split() {
    std::set<ir::VariableId> unknown;
    const auto each_defined = [&](StmtId root, const auto& visit) {
      ir::walk(kernel_, {root}, [&](StmtId, const ir::Stmt& stmt) {
        std::ranges::for_each(ir::operands_of(stmt).defined, visit);
      });
    };
    each_defined(id_, [&](ir::VariableId id) {
      if (kernel_[id].kind == ir::VariableKind::Mutable) unknown.insert(id);
    });
    for (const StmtId id : loop_.body) {
      const auto* assign = std::get_if<ir::Assign>(&kernel_[id].op);
      const bool is_known = assign != nullptr && !unknown.contains(assign->variable) &&
                            launch_.is_steady(assign->value);
      const bool moves = is_transfer(launch_, id) && is_foreseeable(id, unknown);
      if (moves || (is_known && is_foreseeable(id, unknown))) {
        producer_.push_back(id);
      } else {
        each_defined(id, [&](ir::VariableId variable) { unknown.insert(variable); });
      }
      if (moves) staged_.merge(ir::buffers_in(kernel_, {id}).writes);
      // A transfer may have held the barrier that orders other work.
      if (!moves || ir::contains<ir::Barrier>(kernel_, {id}))
        consumer_.push_back(moves ? emit_.block_barrier() : id);
    }
  }

  bool can_stage(ir::BufferId buffer) const {
    bool is_read = false;
    for (const StmtId id : loop_.body) {
      const ir::BufferUses uses = ir::buffers_in(kernel_, {id});
      if (uses.writes.contains(buffer) && (is_read || std::ranges::count(producer_, id) == 0))
        return false;
      is_read |= uses.reads.contains(buffer);
    }
    const auto count_uses = [&](StmtId root) {
      int count = 0;
      ir::walk(kernel_, {root}, [&](StmtId, const ir::Stmt& stmt) {
        count += ir::buffers_of(kernel_, stmt).touches(buffer) ? 1 : 0;
      });
      return count;
    };
    // Each stage must start where the tensor cores can take it.
    const std::vector<ExprId>& shape = kernel_[buffer].shape;
    const bool is_aligned =
        shape.size() < 2 ||
        ir::literal_value(kernel_, shape[shape.size() - 2]).value_or(1) % kSwizzleRows == 0 ||
        !ir::contains<ir::Mma>(kernel_, loop_.body);
    return is_read && is_aligned && count_uses(id_) == count_uses(launch_.id) &&
           !leaves_mmas_running() && coverage_of(launch_, producer_, buffer) == Coverage::Whole;
  }

  bool can_stage_tma() const {
    return std::ranges::all_of(tma_loads_, [&](const auto& load) {
      const ir::View& tile = kernel_[std::get<ir::Copy>(kernel_[load.first].op).destination];
      return std::ranges::count(producer_, load.first) > 0 && tile.frame == ir::Frame::Direct &&
             fixed_bytes(kernel_, tile.buffer) % kTmaAlignment == 0;
    });
  }

  /// Whether an MMA may still read its operands when the iteration has ended.
  bool leaves_mmas_running() const {
    bool running = false;
    for (const StmtId id : loop_.body) {
      const auto* wait = std::get_if<ir::WaitMma>(&kernel_[id].op);
      running = (running || ir::contains_if(kernel_, {id}, starts_mma)) &&
                (wait == nullptr || wait->pending > 0) && !ends_its_mmas(id, running);
    }
    return running;
  }

  /// Whether it is a loop or a branch after which no MMA runs.
  bool ends_its_mmas(StmtId id, bool was_running) const {
    const std::vector<const ir::Region*> regions = ir::operands_of(kernel_[id]).regions;
    return !was_running && !regions.empty() &&
           std::ranges::all_of(regions, [&](const ir::Region* region) {
             const auto* wait =
                 region->empty() ? nullptr : std::get_if<ir::WaitMma>(&kernel_[region->back()].op);
             return (wait != nullptr && wait->pending == 0) ||
                    !ir::contains_if(kernel_, *region, starts_mma);
           });
  }

  static bool starts_mma(const ir::Stmt& stmt) {
    return ir::effects_of(stmt).starts == ir::Pending::Mma;
  }

  /// What a short loop of copies looks up, if that is the same in every iteration, is looked up
  /// once.
  ir::Region hoist_lookups() {
    std::set<ir::VariableId> changing;
    ir::walk(kernel_, {id_}, [&](StmtId, const ir::Stmt& stmt) {
      for (const ir::VariableId id : ir::operands_of(stmt).defined) changing.insert(id);
    });
    ir::Region hoisted;
    for (const StmtId id : producer_) {
      const auto* found = std::get_if<ir::For>(&kernel_[id].op);
      if (found == nullptr || *fixed_trips(kernel_, *found) > kMaxLookups) continue;
      const ir::For loop = *found;
      changing.erase(loop.index);
      ir::Region lookups;
      std::map<StmtId, ir::ViewId> tables;
      for (const StmtId inner : loop.body) {
        if (!ir::is_one_of<ir::Assign>(kernel_[inner]) || !is_foreseeable(inner, changing))
          continue;
        const ir::Assign assign = std::get<ir::Assign>(kernel_[inner].op);
        changing.erase(assign.variable);
        lookups.push_back(inner);
        if (!ir::reads_memory(kernel_, assign.value)) continue;
        const ir::Variable variable = kernel_[assign.variable];
        tables[inner] = emit_.local(launch_.id, variable.name + "_of", variable.type,
                                    *fixed_trips(kernel_, loop));
        lookups.push_back(emit_.add(ir::Store{
            tables[inner], {emit_.variable(loop.index)}, emit_.variable(assign.variable)}));
      }
      if (tables.empty()) continue;
      hoisted.push_back(Rewriter(kernel_).copy(
          {emit_.add(ir::For{loop.index, loop.begin, loop.end, 1, lookups, -1})})[0]);
      std::get<ir::For>(kernel_.stmts[id].op).unroll = -1;
      for (const auto& [inner, table] : tables)
        std::get<ir::Assign>(kernel_.stmts[inner].op).value =
            emit_.load(table, {emit_.variable(loop.index)}, emit_.location);
    }
    return hoisted;
  }

  /// Takes out the barriers for which the one at the head of each iteration stands.
  void drop_outer_barriers() {
    const auto is_barrier = [&](StmtId id) { return is_block_barrier(kernel_[id]); };
    const auto is_private = [&](StmtId id) {
      const ir::BufferUses uses = ir::buffers_in(kernel_, {id});
      const auto is_seen = [&](ir::BufferId buffer) {
        return ir::is_common(kernel_[buffer]) && launch_.written.contains(buffer);
      };
      return is_barrier(id) || (ir::is_one_of<ir::Assign, ir::Fill>(kernel_[id]) &&
                                std::ranges::none_of(uses.reads, is_seen) &&
                                std::ranges::none_of(uses.writes, is_seen));
    };
    while (!consumer_.empty() && is_barrier(consumer_.back())) consumer_.pop_back();
    const auto work = std::ranges::find_if_not(consumer_, is_private);
    consumer_.erase(std::remove_if(consumer_.begin(), work, is_barrier), work);
  }

  /// Whether an iteration is only MMAs on shared memory and their wait, so that they can run on
  /// while the next starts.
  bool can_run_on() const {
    const auto* wait = std::get_if<ir::WaitMma>(&kernel_[consumer_.back()].op);
    return stages_ > 2 && wait != nullptr && wait->origin == ir::Origin::Added &&
           std::all_of(consumer_.begin(), consumer_.end() - 1, [&](StmtId id) {
             const auto* mma = std::get_if<ir::Mma>(&kernel_[id].op);
             if (mma != nullptr)
               return starts_mma(kernel_[id]) && ir::is_common(kernel_.buffer_of(mma->a)) &&
                      !mma->metadata;
             const auto* assign = std::get_if<ir::Assign>(&kernel_[id].op);
             return assign != nullptr && launch_.is_steady(assign->value);
           });
  }

  /// Puts the TMA loads back, with a slot for each stage, and gives the waits for this stage.
  ir::Region restore_tma_loads(ExprId stage) {
    ir::Region waits;
    for (StmtId& id : producer_) {
      if (!tma_loads_.contains(id)) continue;
      id = tma_loads_.at(id);
      const StmtId load = std::get<ir::If>(kernel_[id].op).then_body.front();
      std::optional<ir::FutureSlot>& slot = std::get<ir::Copy>(kernel_.stmts[load].op).future;
      slot->slot = stage;
      kernel_.futures[slot->future].slots = stages_;
      waits.push_back(emit_.add(ir::WaitFuture{*slot, ir::Engine::Tma}));
    }
    return waits;
  }

  ir::Region build() {
    drop_outer_barriers();
    const bool runs_on = can_run_on();
    const int distance = stages_ - (runs_on ? 2 : 1);
    const ExprId index = emit_.variable(loop_.index);
    ir::Region region = {emit_.block_barrier()};
    const ExprId trips = emit_.constant("trips", loop_.end, region);
    if (const ir::Region lookups = hoist_lookups(); !lookups.empty())
      std::ranges::copy(emit_.when(emit_.apply(Op::Greater, trips, 0), lookups),
                        std::back_inserter(region));
    ir::Region body;
    const ExprId stage = emit_.constant("stage", emit_.apply(Op::Rem, index, stages_), body);
    for (const ir::BufferId buffer : staged_) add_stages(emit_, buffer, stages_, stage);
    ir::Region dmas = producer_;
    std::erase_if(dmas, [&](StmtId id) { return tma_loads_.contains(id); });
    const int64_t copies = count_copies(kernel_, dmas);
    if (copies > 0) {
      start_copies(emit_, dmas, add_future(launch_, "started", stages_ * copies),
                   emit_.apply(Op::Mul, stage, copies));
    }
    const ir::FutureId filled =
        copies > 0 ? add_future(launch_, "filled", distance) : ir::FutureId();
    std::ranges::copy(restore_tma_loads(stage), std::back_inserter(body));
    const auto produce = [&](ExprId iteration, ExprId exists, ExprId slot) {
      ir::Region start;
      Rewriter at(kernel_);
      at.variables[loop_.index] = emit_.constant("ahead", iteration, start);
      at.variables[kernel_[stage].variable] =
          emit_.constant("stage", emit_.apply(Op::Rem, at.variables[loop_.index], stages_), start);
      std::ranges::copy(at.copy(producer_), std::back_inserter(start));
      ir::Region all = emit_.when(exists, start);
      if (filled) all.push_back(mark_copies(emit_, dmas, {filled, slot}));
      return all;
    };
    region.push_back(emit_.loop("first", emit_.integer(distance), 1, [&](ExprId nth) {
      return produce(nth, emit_.binary(Op::Less, nth, trips), nth);
    }));

    const ExprId slot = emit_.constant("slot", emit_.apply(Op::Rem, index, distance), body);
    if (filled) body.push_back(emit_.add(ir::WaitFuture{{filled, slot}}));
    body.push_back(emit_.block_barrier());
    // Addresses are worked out while the first MMAs run.
    auto place = std::ranges::find_if(
        consumer_, [&](StmtId id) { return ir::is_one_of<ir::WaitMma>(kernel_[id]); });
    if (place == consumer_.end()) place = consumer_.begin();
    const ir::Region next =
        produce(emit_.apply(Op::Add, index, distance),
                emit_.binary(Op::Less, index, emit_.apply(Op::Sub, trips, distance)), slot);
    consumer_.insert(place, next.begin(), next.end());
    body.insert(body.end(), consumer_.begin(), consumer_.end());
    if (runs_on) {
      const auto mmas =
          std::ranges::count_if(body, [&](StmtId id) { return starts_mma(kernel_[id]); });
      std::get<ir::WaitMma>(kernel_.stmts[body.back()].op).pending = static_cast<int>(mmas);
    }
    region.push_back(emit_.add(ir::For{loop_.index, loop_.begin, trips, 1, body, 1}));
    if (runs_on) region.push_back(emit_.add(ir::WaitMma{0, ir::Origin::Added}));
    if (filled) {
      finish_copies(launch_, emit_, dmas, region);
    } else {
      region.push_back(emit_.block_barrier());
    }
    return region;
  }

  PlainLaunch& launch_;
  ir::Kernel& kernel_;
  const ir::Target& target_;
  StmtId id_;
  ir::For loop_;
  Emitter emit_;
  TmaLoads tma_loads_;

  /// The transfers, with the assignments that they may need; and everything but the transfers.
  ir::Region producer_;
  ir::Region consumer_;
  ir::BufferSet staged_;
  int stages_ = 1;
};

ir::Region pipelined(PlainLaunch& launch, StmtId id, const ir::Target& target) {
  const ir::For written = std::get<ir::For>(launch.kernel[id].op);
  TmaLoads loads = make_copies_synchronous(launch, id);
  ir::Region result = Pipeliner(launch, id, target, std::move(loads)).run();
  if (result == ir::Region{id}) launch.kernel.stmts[id].op = written;
  return result;
}

}  // namespace

void pipeline_loops(ir::Kernel& kernel, const ir::Target& target) {
  rewrite_plain_launches(
      kernel, Order::InnermostFirst, [&](PlainLaunch& launch, const ir::Region& region) {
        ir::Region result;
        for (const StmtId id : region) {
          const bool is_loop = launch.uniform.contains(id) && ir::is_one_of<ir::For>(kernel[id]);
          std::ranges::copy(is_loop ? pipelined(launch, id, target) : ir::Region{id},
                            std::back_inserter(result));
        }
        return result;
      });
}

}  // namespace croq::codegen
