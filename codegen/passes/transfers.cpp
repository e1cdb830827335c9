#include "codegen/passes/transfers.h"

#include <algorithm>
#include <array>
#include <utility>

#include "codegen/passes/loop_accesses.h"
#include "codegen/passes/passes.h"
#include "ir/analysis/regions.h"
#include "ir/analysis/uniformity.h"
#include "ir/query.h"
#include "ir/walk.h"

namespace croq::codegen {
namespace {

using ir::ExprId;
using ir::StmtId;

constexpr int64_t kMaxCopies = 256;

bool is_plain(const ir::Kernel& kernel, const ir::Launch& launch) {
  return launch.device == ir::Device::Gpu && launch.reuses.empty() && launch.events.empty() &&
         ir::literal_value(kernel, launch.threads).value_or(0) > 0 &&
         !ir::contains<ir::Role, ir::NamedBarrier, ir::Call, ir::Unsupported, ir::Fence>(
             kernel, launch.body);
}

void rewrite_under(PlainLaunch& launch, StmtId owner, Order order, const PlainRewrite& rewrite) {
  ir::Kernel& kernel = launch.kernel;
  for (size_t nth = 0; nth < ir::regions_of(kernel.stmts[owner]).size(); ++nth) {
    ir::Region region = *ir::regions_of(kernel.stmts[owner])[nth];
    if (order == Order::OutermostFirst) region = rewrite(launch, region);
    for (const StmtId id : region) {
      if (launch.uniform.contains(id)) rewrite_under(launch, id, order, rewrite);
    }
    if (order == Order::InnermostFirst) region = rewrite(launch, region);
    *ir::regions_of(kernel.stmts[owner])[nth] = std::move(region);
  }
}

/// Null unless it is a copy or a fill.
const ir::Participants* movers_of(const ir::Stmt& stmt) {
  if (const auto* copy = std::get_if<ir::Copy>(&stmt.op)) return &copy->participants;
  const auto* fill = std::get_if<ir::Fill>(&stmt.op);
  return fill != nullptr ? &fill->participants : nullptr;
}

bool has_movers(const ir::Kernel& kernel, StmtId root, ir::Scope scope) {
  return ir::contains_if(kernel, {root}, [&](const ir::Stmt& stmt) {
    return movers_of(stmt) != nullptr && movers_of(stmt)->scope == scope;
  });
}

/// Runs transfers as far as their destinations go, for one thread.
class Footprint {
 public:
  /// Elements of the buffer, from the first up to the second.
  using Runs = std::vector<std::pair<int64_t, int64_t>>;

  Footprint(const PlainLaunch& launch, ir::BufferId buffer, std::optional<int64_t> thread)
      : launch_(launch), kernel_(launch.kernel), buffer_(buffer), thread_(thread) {}

  void run(const ir::Region& region, Runs& runs) {
    for (const StmtId id : region) {
      const ir::Stmt& stmt = kernel_[id];
      if (const auto* assign = std::get_if<ir::Assign>(&stmt.op)) {
        values_[assign->variable] = value(assign->value);
      } else if (const auto* loop = std::get_if<ir::For>(&stmt.op)) {
        for (int64_t nth = 0; nth < *fixed_trips(kernel_, *loop); ++nth) {
          values_[loop->index] = nth;
          run(loop->body, runs);
        }
      } else if (const auto* branch = std::get_if<ir::If>(&stmt.op)) {
        run(*branch, runs);
      } else if (movers_of(stmt) != nullptr) {
        add(kernel_[ir::operands_of(stmt).written.front()], runs);
      }
    }
  }

  Coverage best = Coverage::Whole;

 private:
  void run(const ir::If& branch, Runs& runs) {
    if (const auto known = value(branch.condition))
      return run(*known != 0 ? branch.then_body : branch.else_body, runs);
    Runs one;
    Runs other;
    run(branch.then_body, one);
    run(branch.else_body, other);
    runs.insert(runs.end(), one.begin(), one.end());
    if (one == other) return;
    runs.insert(runs.end(), other.begin(), other.end());
    best = std::min(best, Coverage::Partial);
  }

  std::optional<int64_t> value(ExprId id) {
    return ir::evaluate_integer(kernel_, id, [&](const ir::Expr& leaf) -> std::optional<int64_t> {
      if (leaf.op == ir::Op::ThreadId) return thread_;
      if (!leaf.variable) return std::nullopt;
      if (const auto found = values_.find(leaf.variable); found != values_.end())
        return found->second;
      const ExprId definition = launch_.facts.definition(leaf.variable);
      const std::optional<int64_t> known = definition ? value(definition) : std::nullopt;
      return values_[leaf.variable] = known;
    });
  }

  void add(const ir::View& view, Runs& runs) {
    if (view.buffer != buffer_) return;
    std::vector<int64_t> starts = {0};
    for (const ir::Axis& axis : view.axes) {
      const auto origin = value(axis.origin);
      const auto extent = value(axis.extent);
      const auto stride = value(axis.stride);
      if (view.frame != ir::Frame::Direct || !origin || !extent || !stride || *extent < 1 ||
          *origin < value(axis.low).value_or(INT64_MAX) ||
          *extent > value(axis.high).value_or(0) - *origin) {
        best = Coverage::Overlapping;
        return;
      }
      const bool is_last = &axis == &view.axes.back();
      for (const int64_t start : std::exchange(starts, {})) {
        if (is_last) runs.emplace_back(start + *origin, start + *origin + *extent);
        for (int64_t nth = 0; !is_last && nth < *extent; ++nth)
          starts.push_back(start + (*origin + nth) * *stride);
      }
    }
  }

  const PlainLaunch& launch_;
  const ir::Kernel& kernel_;
  ir::BufferId buffer_;
  std::optional<int64_t> thread_;
  std::map<ir::VariableId, std::optional<int64_t>> values_;
};

}  // namespace

bool PlainLaunch::is_steady(ExprId expr) const {
  return !ir::any_node(kernel, expr, [&](const ir::Expr& node) {
    return node.view && written.contains(kernel[node.view].buffer);
  });
}

void rewrite_plain_launches(ir::Kernel& kernel, Order order, const PlainRewrite& rewrite) {
  ir::Facts facts(kernel);
  for (const StmtId id : launches_of(kernel)) {
    const ir::Launch launch = std::get<ir::Launch>(kernel[id].op);
    if (!is_plain(kernel, launch)) continue;
    facts.enter(id);
    PlainLaunch plain{kernel, facts, id, facts.max_threads(),
                      ir::buffers_in(kernel, launch.body).writes};
    ir::ThreadValues values(kernel, plain.threads, facts);
    const ir::Uniformity uniformity(kernel, launch.body, values, values.all(), ir::Scope::Block);
    bool loses_threads = false;
    ir::walk(kernel, launch.body, [&](StmtId inner, const ir::Stmt& stmt) {
      const bool is_uniform = uniformity.is_uniform(inner);
      if (is_uniform && ir::is_one_of<ir::For, ir::While, ir::If>(stmt))
        plain.uniform.insert(inner);
      loses_threads |= !is_uniform && ir::is_one_of<ir::Exit>(stmt);
    });
    if (!loses_threads) rewrite_under(plain, id, order, rewrite);
  }
}

bool is_block_barrier(const ir::Stmt& stmt) {
  const auto* barrier = std::get_if<ir::Barrier>(&stmt.op);
  return barrier != nullptr && barrier->participants == ir::Participants{};
}

bool is_transfer(const PlainLaunch& launch, StmtId id) {
  const ir::Kernel& kernel = launch.kernel;
  const auto is_other_work = [&](const ir::Stmt& stmt) {
    const ir::BufferUses uses = ir::buffers_of(kernel, stmt);
    if (std::ranges::any_of(uses.reads,
                            [&](auto buffer) { return launch.written.contains(buffer); }))
      return true;
    if (const auto* assign = std::get_if<ir::Assign>(&stmt.op))
      return kernel[assign->variable].kind != ir::VariableKind::Constant;
    if (const auto* loop = std::get_if<ir::For>(&stmt.op))
      return fixed_trips(kernel, *loop).value_or(INT64_MAX) > kMaxCopies;
    const ir::Participants* movers = movers_of(stmt);
    if (movers == nullptr) return !ir::is_one_of<ir::If>(stmt) && !is_block_barrier(stmt);
    const auto* copy = std::get_if<ir::Copy>(&stmt.op);
    return movers->mask ||
           (movers->scope != ir::Scope::Block && movers->scope != ir::Scope::Thread) ||
           kernel[*uses.writes.begin()].storage != ir::Storage::Shared ||
           (copy != nullptr && (copy->engine != ir::Engine::Dma || copy->future));
  };
  return ir::contains<ir::Copy>(kernel, {id}) && !ir::contains_if(kernel, {id}, is_other_work) &&
         has_movers(kernel, id, ir::Scope::Block) != has_movers(kernel, id, ir::Scope::Thread) &&
         count_copies(kernel, {id}) <= kMaxCopies;
}

Coverage coverage_of(const PlainLaunch& launch, const ir::Region& transfers, ir::BufferId buffer) {
  const ir::Kernel& kernel = launch.kernel;
  int64_t left = 1;
  for (const ExprId extent : kernel[buffer].shape)
    left *= ir::literal_value(kernel, extent).value_or(0);
  if (left <= 0) return Coverage::Overlapping;
  Coverage best = Coverage::Whole;
  Footprint::Runs runs;
  for (const StmtId id : transfers) {
    if (!ir::buffers_in(kernel, {id}).writes.contains(buffer)) continue;
    const bool by_thread = has_movers(kernel, id, ir::Scope::Thread);
    for (int thread = 0; thread < (by_thread ? launch.threads : 1); ++thread) {
      Footprint footprint(launch, buffer, by_thread ? std::optional(thread) : std::nullopt);
      footprint.run({id}, runs);
      best = std::min(best, footprint.best);
    }
  }
  std::ranges::sort(runs);
  int64_t end = 0;
  for (const auto& [first, last] : runs) {
    if (first < std::exchange(end, last)) return Coverage::Overlapping;
    left -= last - first;
  }
  return left == 0 ? best : std::min(best, Coverage::Partial);
}

int64_t count_copies(const ir::Kernel& kernel, const ir::Region& transfers) {
  int64_t count = 0;
  for (const StmtId id : transfers) {
    const auto* loop = std::get_if<ir::For>(&kernel[id].op);
    const int64_t trips = loop != nullptr ? std::max<int64_t>(*fixed_trips(kernel, *loop), 1) : 1;
    count += ir::is_one_of<ir::Copy>(kernel[id]) ? 1 : 0;
    for (const ir::Region* nested : ir::operands_of(kernel[id]).regions)
      count = std::min<int64_t>(count + trips * count_copies(kernel, *nested), INT32_MAX);
  }
  return count;
}

void start_copies(Emitter& emit, ir::Region& transfers, ir::FutureId future, ExprId first_slot) {
  ir::Kernel& kernel = emit.kernel;
  std::erase_if(transfers, [&](StmtId id) { return is_block_barrier(kernel[id]); });
  int64_t issued = 0;
  for (const StmtId id : transfers) {
    ExprId slot = emit.apply(ir::Op::Add, first_slot, issued);
    issued += count_copies(kernel, {id});
    if (auto* copy = std::get_if<ir::Copy>(&kernel.stmts[id].op)) copy->future = {future, slot};
    if (auto* loop = std::get_if<ir::For>(&kernel.stmts[id].op)) {
      const ExprId trips_before =
          emit.apply(ir::Op::Mul, emit.variable(loop->index), count_copies(kernel, loop->body));
      slot = emit.binary(ir::Op::Add, slot, trips_before);
    }
    for (ir::Region* nested : ir::regions_of(kernel.stmts[id])) {
      start_copies(emit, *nested, future, slot);
      slot = emit.apply(ir::Op::Add, slot, count_copies(kernel, *nested));
    }
  }
}

StmtId mark_copies(Emitter& emit, const ir::Region& like, ir::FutureSlot slot) {
  ir::Copy model;
  ir::walk(emit.kernel, like, [&](StmtId, const ir::Stmt& stmt) {
    if (const auto* copy = std::get_if<ir::Copy>(&stmt.op)) model = *copy;
  });
  const auto nothing_of = [&](ir::ViewId view) {
    const ExprId zero = emit.integer(0, ir::Type::S64);
    const std::array shape = {zero};
    return emit.kernel.views.add(
        {emit.kernel[view].buffer, ir::Frame::Reshaped, zero, emit.dense_axes(shape)});
  };
  return emit.add(ir::Copy{.source = nothing_of(model.source),
                           .destination = nothing_of(model.destination),
                           .participants = {ir::Scope::Thread},
                           .future = slot});
}

ir::FutureId add_future(const PlainLaunch& launch, std::string name, int64_t slots) {
  const Location location = launch.kernel[launch.id].location;
  return launch.launch().futures.emplace_back(
      launch.kernel.futures.add({std::move(name), static_cast<int>(slots), location}));
}

void finish_copies(const PlainLaunch& launch, Emitter& emit, const ir::Region& like,
                   ir::Region& region) {
  const ir::FutureSlot all{add_future(launch, "landed", 1), emit.integer(0)};
  region.insert(region.end(), {mark_copies(emit, like, all), emit.add(ir::WaitFuture{all}),
                               emit.block_barrier()});
}

}  // namespace croq::codegen
