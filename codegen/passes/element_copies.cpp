// A loop in which neighbouring threads copy neighbouring elements to shared memory becomes one in
// which each thread copies the 16 bytes of several. Those copies can be asynchronous.

#include <algorithm>
#include <span>

#include "codegen/passes/loop_accesses.h"
#include "codegen/passes/passes.h"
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

constexpr int64_t kMaxIterations = 1024;
constexpr int kMaxUnrolledChunks = 8;

class Regrouper {
 public:
  Regrouper(PlainLaunch& launch, StmtId root)
      : launch_(launch),
        kernel_(launch.kernel),
        root_(root),
        emit_(kernel_, kernel_[root].location),
        write_out_(kernel_) {}

  /// None if the loop does anything else.
  std::optional<StmtId> run() {
    if (!find_nest() || !find_width()) return std::nullopt;
    const int64_t groups = launch_.threads / width_;
    const int64_t chunks = iterations_ * groups;
    const int64_t steps = (chunks + launch_.threads - 1) / launch_.threads;
    bool is_copy = true;
    const StmtId loop = emit_.loop(
        "chunk", emit_.integer(steps), steps <= kMaxUnrolledChunks ? -1 : 0, [&](ExprId step) {
          launch_.facts.declare(kernel_[step].variable, {0, steps - 1}, 1);
          const ExprId chunk =
              emit_.binary(Op::Add, emit_.apply(Op::Mul, step, launch_.threads), emit_.thread_id());
          stand_for(emit_.apply(Op::Rem, chunk, groups), emit_.apply(Op::Div, chunk, groups));
          ir::Region body;
          is_copy = convert(ir::Region(nest_.back().body), body);
          return emit_.when(chunks % launch_.threads == 0 ? emit_.boolean(true)
                                                          : emit_.apply(Op::Less, chunk, chunks),
                            body);
        });
    // Two stores to one element may now be another thread's each.
    const auto is_apart = [&](ir::BufferId buffer) {
      return coverage_of(launch_, {loop}, buffer) != Coverage::Overlapping;
    };
    if (!is_copy || !is_transfer(launch_, loop) ||
        !std::ranges::all_of(ir::buffers_in(kernel_, {loop}).writes, is_apart))
      return std::nullopt;
    return loop;
  }

 private:
  bool find_nest() {
    for (StmtId id = root_; ir::is_one_of<ir::For>(kernel_[id]); id = nest_.back().body.back()) {
      const ir::For& loop = nest_.emplace_back(std::get<ir::For>(kernel_[id].op));
      const int64_t trips = fixed_trips(kernel_, loop).value_or(0);
      if (trips < 1 || trips > kMaxIterations / iterations_ || loop.body.empty()) return false;
      iterations_ *= trips;
      if (LoopAccesses::is_plain(kernel_, loop)) return true;
      const auto is_assign = [&](StmtId other) {
        return ir::is_one_of<ir::Assign>(kernel_[other]);
      };
      if (!std::all_of(loop.body.begin(), loop.body.end() - 1, is_assign)) return false;
    }
    return false;
  }

  bool find_width() {
    const bool sets_mutable = ir::contains_if(kernel_, {root_}, [&](const ir::Stmt& stmt) {
      const auto* assign = std::get_if<ir::Assign>(&stmt.op);
      if (assign != nullptr) inside_.insert(assign->variable);
      return assign != nullptr && kernel_[assign->variable].kind == ir::VariableKind::Mutable;
    });
    for (const ir::BufferId buffer : ir::buffers_in(kernel_, {root_}).writes) {
      if (kernel_[buffer].storage != ir::Storage::Shared) return false;
      const int64_t width = kChunkBytes / ir::byte_size(kernel_[buffer].type);
      width_ = width_ == 0 ? width : std::min(width_, width);
    }
    return !sets_mutable && width_ > 1 && launch_.threads % width_ == 0;
  }

  /// Expressions are then those of the `element_`-th thread of a group, in an iteration.
  void stand_for(ExprId group, ExprId iteration) {
    element_ = emit_.declare("element", ir::VariableKind::LoopIndex);
    write_out_.thread_id =
        emit_.binary(Op::Add, emit_.apply(Op::Mul, group, width_), emit_.variable(element_));
    for (auto loop = nest_.rbegin(); loop != nest_.rend(); ++loop) {
      const int64_t trips = *fixed_trips(kernel_, *loop);
      write_out_.variables[loop->index] =
          loop + 1 == nest_.rend() ? iteration : emit_.apply(Op::Rem, iteration, trips);
      iteration = emit_.apply(Op::Div, iteration, trips);
    }
    write_out_.definition = [this](ir::VariableId id) {
      const ExprId value = launch_.facts.definition(id);
      if (!inside_.contains(id) && is_common(id)) return ExprId();
      is_portable_ &= static_cast<bool>(value);
      return value;
    };
    steps_.emplace(kernel_, launch_.facts, element_, width_);
  }

  /// Whether all threads have one value for a variable that is set before the loop.
  bool is_common(ir::VariableId id) {
    if (const auto found = common_.find(id); found != common_.end()) return found->second;
    const ir::VariableKind kind = kernel_[id].kind;
    // The loops around a uniform one are uniform.
    if (kind == ir::VariableKind::LoopIndex || kind == ir::VariableKind::BlockIndex ||
        !launch_.facts.set_in_launch(id))
      return true;
    const ExprId value = launch_.facts.definition(id);
    const auto varies = [&](const ir::Expr& expr) {
      return expr.op == Op::ThreadId || (expr.variable && !is_common(expr.variable));
    };
    return common_[id] = value && launch_.is_steady(value) && !ir::any_node(kernel_, value, varies);
  }

  bool is_same_for_group(ExprId id) {
    return is_portable_ && launch_.is_steady(id) && steps_->of(id) == 0;
  }

  bool convert(const ir::Region& region, ir::Region& result) {
    return std::ranges::all_of(region, [&](StmtId id) {
      const ir::Stmt stmt = kernel_[id];
      if (const auto* store = std::get_if<ir::Store>(&stmt.op))
        return convert(write_out_(emit_.load(store->view, store->indices, stmt.location)),
                       write_out_(store->value), result);
      const auto* branch = std::get_if<ir::If>(&stmt.op);
      if (branch == nullptr) return true;
      ir::If copy{write_out_(branch->condition)};
      return convert(branch->then_body, copy.then_body) &&
             convert(branch->else_body, copy.else_body) && add_branch(std::move(copy), result);
    });
  }

  bool add_branch(ir::If branch, ir::Region& result) {
    if (!is_same_for_group(branch.condition)) return false;
    branch.condition = steps_->at_start(branch.condition);
    if (!add_as_clipped(branch, result)) result.push_back(emit_.add(std::move(branch)));
    return true;
  }

  /// A choice between a copy and zeros needs no branch: the source is clipped to nothing instead.
  bool add_as_clipped(const ir::If& branch, ir::Region& result) {
    if (branch.then_body.empty() || branch.else_body.size() != 1) return false;
    const auto* copy = std::get_if<ir::Copy>(&kernel_[branch.then_body.back()].op);
    const auto* fill = std::get_if<ir::Fill>(&kernel_[branch.else_body[0]].op);
    const std::span indices(branch.then_body.begin(), branch.then_body.end() - 1);
    const auto is_same = [&](ExprId left, ExprId right) {
      return ir::same_value(kernel_, left, right);
    };
    const auto can_fault = [&](ExprId part) { return ir::can_fault(kernel_, part); };
    if (copy == nullptr || fill == nullptr || !is_all_zero_bits(kernel_, fill->value) ||
        !std::ranges::all_of(indices,
                             [&](StmtId id) { return ir::is_one_of<ir::Assign>(kernel_[id]); }) ||
        kernel_[copy->destination].buffer != kernel_[fill->destination].buffer ||
        !std::ranges::equal(ir::exprs_of(kernel_[copy->destination]),
                            ir::exprs_of(kernel_[fill->destination]), is_same) ||
        std::ranges::any_of(ir::exprs_of(kernel_[copy->source]), can_fault))
      return false;
    ir::Copy clipped = *copy;
    const ExprId is_there = emit_.constant("is_there", branch.condition, result);
    for (const StmtId id : indices) {
      ExprId& value = std::get<ir::Assign>(kernel_.stmts[id].op).value;
      value = emit_.select(is_there, value, emit_.integer(0, kernel_[value].type));
      result.push_back(id);
    }
    ir::View source = kernel_[clipped.source];
    ir::Axis& first = source.axes.front();
    first.high = emit_.select(is_there, emit_.cast(first.high, ir::Type::S64),
                              emit_.cast(first.low, ir::Type::S64));
    clipped.source = kernel_.views.add(std::move(source));
    clipped.source_edge = ir::Edge::Clip;
    result.push_back(emit_.add(std::move(clipped)));
    return true;
  }

  /// The place of the store is given as a load.
  bool convert(ExprId place, ExprId value, ir::Region& result) {
    const ir::Expr expr = kernel_[value];
    if (expr.op == Op::Select) {
      ir::If branch{expr.operands[0]};
      return convert(place, expr.operands[1], branch.then_body) &&
             convert(place, expr.operands[2], branch.else_body) &&
             add_branch(std::move(branch), result);
    }
    const ir::Participants alone{ir::Scope::Thread};
    const ir::ViewId to = run_of(place, result);
    if (to && is_same_for_group(value)) {
      result.push_back(emit_.add(ir::Fill{to, steps_->at_start(value), alone}));
      return true;
    }
    const ir::ViewId from =
        expr.op == Op::Load && ir::bit_width(expr.type) >= 8 ? run_of(value, result) : ir::ViewId();
    if (to && from)
      result.push_back(
          emit_.add(ir::Copy{.source = from, .destination = to, .participants = alone}));
    return to && from;
  }

  ir::ViewId run_of(ExprId load, ir::Region& result) {
    const ir::Expr expr = kernel_[load];
    const auto loads = [&](ExprId part) { return ir::reads_memory(kernel_, part); };
    if (!is_portable_ || !steps_->walks_along(expr.view, expr.operands) ||
        std::ranges::any_of(ir::exprs_of(kernel_[expr.view]), loads))
      return {};
    return emit_.run_at(steps_->at_start(expr.view), steps_->at_start(expr.operands), width_,
                        result);
  }

  PlainLaunch& launch_;
  ir::Kernel& kernel_;
  StmtId root_;
  Emitter emit_;
  Rewriter write_out_;
  std::vector<ir::For> nest_;
  int64_t iterations_ = 1;
  int64_t width_ = 0;
  std::set<ir::VariableId> inside_;
  std::map<ir::VariableId, bool> common_;
  ir::VariableId element_;
  std::optional<Steps> steps_;
  /// False once a value is met that only its own thread can know.
  bool is_portable_ = true;
};

}  // namespace

void regroup_element_copies(ir::Kernel& kernel) {
  rewrite_plain_launches(
      kernel, Order::OutermostFirst, [&](PlainLaunch& launch, const ir::Region& region) {
        ir::Region result;
        for (const StmtId id : region) {
          const std::optional<StmtId> loop =
              launch.uniform.contains(id) ? Regrouper(launch, id).run() : std::nullopt;
          Emitter emit(kernel, kernel[id].location);
          // A thread needed no barrier between its own accesses.
          if (loop)
            result.insert(result.end(), {emit.block_barrier(), *loop, emit.block_barrier()});
          if (!loop) result.push_back(id);
        }
        return result;
      });
}

}  // namespace croq::codegen
