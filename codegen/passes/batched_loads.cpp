// A thread that uses each load as it comes has one in flight. So a loop first makes the loads of
// several iterations, and then runs those iterations on their values.
//
// A load is made early under the same guards. Where one of those depends on what the loop computes,
// the load is made whenever it is in bounds, but only from an argument that nothing writes.

#include <algorithm>
#include <bit>

#include "codegen/passes/loop_accesses.h"
#include "codegen/passes/passes.h"
#include "ir/analysis/regions.h"
#include "ir/query.h"
#include "ir/walk.h"

namespace croq::codegen {
namespace {

using ir::ExprId;
using ir::Op;
using Element = LoopAccesses::Element;

/// The registers that one thread may fill with loads, where the block has room for them.
constexpr int kMaxLoads = 32;
constexpr int kShortBatch = 4;
constexpr int kSmallLaunch = 48;
/// Every GPU holds so many blocks.
constexpr int kMaxMinBlocks = 16;

class Batcher {
 public:
  Batcher(ir::Kernel& kernel, ir::Facts& facts, ir::StmtId launch, ir::StmtId id)
      : kernel_(kernel),
        facts_(facts),
        launch_(launch),
        id_(id),
        loop_(std::get<ir::For>(kernel[id].op)),
        emit_(kernel, kernel[id].location),
        accesses_(kernel, loop_),
        steps_(kernel, facts, loop_.index) {}

  ir::Region run() {
    for (const Element& element : accesses_.elements) {
      if (const ExprId guard = is_early(element) ? guard_of(element) : ExprId())
        loads_.emplace_back(&element, guard);
    }
    const auto count = static_cast<int>(loads_.size());
    const int64_t most_trips = facts_.range(loop_.end).high;
    const int budget = count == 1 && has_spare_registers() ? kMaxLoads : kMaxLoads / 2;
    if (count == 0 || count > budget / 2 || most_trips < 2) return {id_};
    const auto size =
        static_cast<int>(std::bit_floor<uint64_t>(std::min<int64_t>(budget / count, most_trips)));
    if (size == kMaxLoads) allow_registers();
    ir::Region region;
    const ExprId trips = emit_.constant("trips", emit_.apply(Op::Max, loop_.end, 0), region);
    // Only a loop that is unrolled keeps an array that it indexes in registers.
    const int unroll =
        fixed_trips(kernel_, loop_) && (loop_.unroll != 0 || most_trips <= 2 * kMaxLoads) ? -1 : 1;
    region.push_back(
        emit_.loop("batch", emit_.apply(Op::CeilDiv, trips, size), unroll, [&](ExprId nth) {
          const ExprId first = emit_.apply(Op::Mul, nth, size);
          const ExprId left = emit_.binary(Op::Sub, trips, first);
          ExprId is_whole = most_trips % size == 0 && fixed_trips(kernel_, loop_)
                                ? emit_.boolean(true)
                                : emit_.apply(Op::GreaterEqual, left, size);
          Rewriter at_end(kernel_);
          at_end.variables[loop_.index] = emit_.apply(Op::Add, first, size - 1);
          for (const auto& [original, limit] : limits_)
            is_whole = emit_.binary(Op::And, is_whole, at_end(limit));
          const int part = std::min(size, kShortBatch);
          const ExprId parts =
              unroll < 0 ? emit_.integer(size / part)
                         : emit_.apply(Op::CeilDiv, emit_.apply(Op::Min, left, size), part);
          ir::Region all = batch(first, size, {});
          if (ir::literal_value(kernel_, is_whole)) return all;
          return emit_.when(is_whole, all, {emit_.loop("part", parts, unroll, [&](ExprId which) {
                              return batch(
                                  emit_.binary(Op::Add, first, emit_.apply(Op::Mul, which, part)),
                                  part, trips);
                            })});
        }));
    return region;
  }

 private:
  /// Whether the launch is so small that 64 registers will do for it and a long batch.
  bool has_spare_registers() const {
    const auto& launch = std::get<ir::Launch>(kernel_[launch_].op);
    int statements = 0;
    ir::walk(kernel_, launch.body, [&](ir::StmtId, const ir::Stmt&) { ++statements; });
    const auto is_shared = [&](ir::BufferId id) {
      return kernel_[id].storage == ir::Storage::Shared;
    };
    return launch.min_blocks == 0 && launch.max_registers == 0 && launch.max_threads == 0 &&
           statements <= kSmallLaunch && std::ranges::all_of(launch.buffers, is_shared) &&
           !ir::contains<ir::Call>(kernel_, launch.body);
  }

  /// Unless it is told that few blocks will do, the assembler uses each load early to save
  /// registers.
  void allow_registers() {
    auto& launch = std::get<ir::Launch>(kernel_.stmts[launch_].op);
    launch.min_blocks = std::min(ir::kMaxBlockThreads / facts_.max_threads(), kMaxMinBlocks);
  }

  /// Whether it is loaded, and no earlier iteration can have changed it.
  bool is_early(const Element& element) {
    const ir::Expr place = kernel_[element.place];
    if (kernel_.buffer_of(place.view).storage != ir::Storage::Global ||
        !accesses_.stands_alone(element) || steps_.of(element.place) == 0)
      return false;
    if (!element.is_stored()) return true;
    const auto is_fixed = [&](ExprId id) { return steps_.of(id) == 0; };
    const auto moves = [&](ExprId id) { return steps_.of(id).value_or(0) != 0; };
    const auto is_load = [](const LoopAccesses::Access& access) {
      return static_cast<bool>(access.load);
    };
    return element.accesses.front().load &&
           std::ranges::is_partitioned(element.accesses, is_load) &&
           kernel_[place.view].frame != ir::Frame::Strided &&
           std::ranges::any_of(place.operands, moves) &&
           std::ranges::all_of(ir::exprs_of(kernel_[place.view]), is_fixed);
  }

  /// Whether the guard is a limit such as `i * 256 + t < N`: one that holds for a whole batch if it
  /// does for the last iteration.
  bool is_limit(const LoopAccesses::Guard& guard) {
    const ir::Expr test = kernel_[guard.written_out];
    if (guard.is_negated || (test.op != Op::Less && test.op != Op::LessEqual) ||
        !accesses_.is_foreseeable(guard.written_out) || ir::can_fault(kernel_, guard.written_out))
      return false;
    bool may_wrap = false;
    ir::walk(kernel_, test.operands[0],
             [&](ExprId part, const ir::Expr&) { may_wrap |= facts_.may_wrap(part); });
    return !may_wrap && steps_.of(test.operands[0]).value_or(0) > 0 &&
           steps_.of(test.operands[1]) == 0;
  }

  /// When to load it, or none.
  ExprId guard_of(const Element& element) {
    std::vector<std::vector<ExprId>> ways;
    bool is_exact = true;
    for (const LoopAccesses::Access& access : element.accesses) {
      if (!access.load) continue;
      std::vector<ExprId> parts;
      bool is_whole = true;
      for (const LoopAccesses::Guard& guard : access.guards) {
        // A guard that is left out may be what keeps a later one from a fault.
        const bool is_known = accesses_.is_foreseeable(guard.written_out) &&
                              (is_whole || !ir::can_fault(kernel_, guard.written_out));
        is_whole &= is_known;
        if (is_known && is_limit(guard)) limits_[guard.original] = guard.written_out;
        if (is_known)
          parts.push_back(guard.is_negated ? emit_.unary(Op::Not, guard.written_out)
                                           : guard.written_out);
      }
      const auto is_implied = [&](const std::vector<ExprId>& way) {
        return way.size() <= parts.size() &&
               std::equal(way.begin(), way.end(), parts.begin(), [&](ExprId left, ExprId right) {
                 return ir::same_value(kernel_, left, right);
               });
      };
      if (std::ranges::any_of(ways, is_implied)) continue;
      is_exact &= is_whole;
      ways.push_back(std::move(parts));
    }
    ExprId any = emit_.boolean(false);
    for (const std::vector<ExprId>& way : ways) {
      ExprId all = emit_.boolean(true);
      for (const ExprId part : way) all = emit_.binary(Op::And, all, part);
      any = emit_.binary(Op::Or, any, all);
    }
    return is_exact ? any : in_bounds(element.place, any);
  }

  /// None if the element must not be read on the chance that it is wanted.
  ExprId in_bounds(ExprId id, ExprId condition) {
    const ir::Expr place = kernel_[id];
    const ir::View view = kernel_[place.view];
    const auto can_fault = [&](ExprId part) { return ir::can_fault(kernel_, part); };
    if (view.frame != ir::Frame::Direct || !view.enclosures.empty() ||
        ir::written_buffers(kernel_)[view.buffer.index()] ||
        std::ranges::count(kernel_.parameters, view.buffer, &ir::Parameter::buffer) == 0 ||
        std::ranges::any_of(place.operands, can_fault) ||
        std::ranges::any_of(ir::exprs_of(view), can_fault))
      return {};
    const auto add = [&](Op op, ExprId left, ExprId right) {
      const auto is_same = [&](const auto& limit) {
        const ir::Expr& test = kernel_[limit.second];
        return test.op == op && ir::same_value(kernel_, test.operands[0], left) &&
               ir::same_value(kernel_, test.operands[1], right);
      };
      if (const auto known = std::ranges::find_if(limits_, is_same); known != limits_.end()) {
        condition = emit_.binary(Op::And, condition, known->second);
        return;
      }
      const ir::Range a = facts_.range(left);
      const ir::Range b = facts_.range(right);
      if (op == Op::Less ? a.high >= b.low : a.high > b.low)
        condition = emit_.binary(Op::And, condition, emit_.wide(op, left, right));
    };
    auto index = place.operands.begin();
    for (const ir::Axis& axis : view.axes) {
      const ExprId nth = axis.squeezed ? emit_.integer(0) : *index++;
      const ExprId at = emit_.wide(Op::Add, axis.origin, nth);
      add(Op::LessEqual, emit_.integer(0), nth);
      add(Op::Less, nth, axis.extent);
      if ((ir::literal_value(kernel_, axis.origin) == 0 &&
           ir::literal_value(kernel_, axis.low) == 0 &&
           ir::same_value(kernel_, axis.high, axis.extent)))
        continue;
      add(Op::LessEqual, axis.low, at);
      add(Op::Less, at, axis.high);
    }
    return condition;
  }

  /// So many iterations from `first`: those below `end`, or with none, all and within the limits.
  ir::Region batch(ExprId first, int size, ExprId end) {
    std::vector<ir::ViewId> values;
    values.reserve(loads_.size());
    for (const auto& [element, guard] : loads_) {
      const ir::Buffer buffer = kernel_.buffer_of(kernel_[element->place].view);
      values.push_back(emit_.local(launch_, buffer.name + "_ahead", buffer.type, size));
    }
    const auto each = [&](const std::function<ir::Region(Rewriter&, ExprId, ExprId)>& body) {
      return emit_.loop("nth", emit_.integer(size), -1, [&](ExprId nth) {
        Rewriter at(kernel_);
        for (const auto& [original, limit] : end ? decltype(limits_)() : limits_)
          at.exprs[original] = at.exprs[limit] = emit_.boolean(true);
        const ExprId index = at.variables[loop_.index] = emit_.binary(Op::Add, first, nth);
        return body(at, nth, end ? emit_.binary(Op::Less, index, end) : emit_.boolean(true));
      });
    };
    const ir::StmtId load = each([&](Rewriter& at, ExprId nth, ExprId runs) {
      ir::Region stores;
      for (size_t which = 0; which < loads_.size(); ++which) {
        const auto& [element, guard] = loads_[which];
        const ir::Type type = kernel_[element->place].type;
        const ExprId zero = ir::is_float(type) ? emit_.real(type == ir::Type::F8UE8M0 ? 1 : 0, type)
                                               : emit_.integer(0, type);
        const ExprId value =
            emit_.select(emit_.binary(Op::And, runs, at(guard)), at(element->place), zero);
        stores.push_back(emit_.add(ir::Store{values[which], {nth}, value}));
      }
      return stores;
    });
    const ir::StmtId use = each([&](Rewriter& at, ExprId nth, ExprId runs) {
      for (size_t which = 0; which < loads_.size(); ++which) {
        for (const LoopAccesses::Access& access : loads_[which].first->accesses) {
          if (access.load) at.exprs[access.load] = emit_.load(values[which], {nth}, emit_.location);
        }
      }
      return emit_.when(runs, at.copy(loop_.body));
    });
    return {load, use};
  }

  ir::Kernel& kernel_;
  ir::Facts& facts_;
  ir::StmtId launch_;
  ir::StmtId id_;
  ir::For loop_;
  Emitter emit_;
  LoopAccesses accesses_;
  Steps steps_;
  /// Each with the condition under which it is loaded.
  std::vector<std::pair<const Element*, ExprId>> loads_;
  /// Guards as they stand in the loop, and written out.
  std::map<ExprId, ExprId> limits_;
};

}  // namespace

void batch_loads(ir::Kernel& kernel) {
  rewrite_plain_loops(
      kernel, [&](ir::Facts& facts, ir::StmtId launch, ir::StmtId id) -> ir::Region {
        // Fragments leave no registers to spare.
        const auto is_fragment = [&](ir::BufferId buffer) {
          return kernel[buffer].storage == ir::Storage::Fragment;
        };
        if (std::ranges::any_of(std::get<ir::Launch>(kernel[launch].op).buffers, is_fragment))
          return {id};
        return Batcher(kernel, facts, launch, id).run();
      });
}

}  // namespace croq::codegen
