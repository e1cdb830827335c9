// A fragment lies as the IR says, unless nothing can tell: one that is only loaded whole from
// memory and read whole by MMAs is loaded straight into the layout of their instruction.

#include <algorithm>

#include "codegen/plan/planner.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/regions.h"
#include "ir/fragment_layout.h"

namespace croq::codegen {
namespace {

constexpr int kMaxUnrolledSteps = 8;
constexpr int kRowsPerAccess = ir::kWarpSize / ir::kLanesPerRow;

FragmentLayout standard_layout(Planner& planner, ir::BufferId id) {
  const ir::Buffer& buffer = planner.kernel[id];
  const auto extent = [&](size_t axis) {
    axis += buffer.array_rank;
    if (axis >= buffer.shape.size()) return 0;
    return static_cast<int>(planner.algebra.term(buffer.shape[axis]).constant().value_or(0));
  };
  return {.type = buffer.type,
          .rows = extent(0),
          .columns = extent(1),
          .warps = warps_of(planner, id),
          .groups = ir::columns_per_thread(extent(1)) / 2};
}

bool is_whole(Planner& planner, ir::ViewId view) {
  const Tile tile = tile_of(planner.algebra, view);
  for (int nth = 0; nth < tile.rank(); ++nth) {
    if (tile.axis(nth).origin != 0 || tile.axis(nth).extent != tile.axis(nth).size) return false;
  }
  return tile.rank() == 2;
}

class Chooser {
 public:
  explicit Chooser(Planner& planner) : planner_(planner) {}

  void run() {
    ir::walk(planner_.kernel, planner_.launch.body,
             [&](ir::StmtId id, const ir::Stmt& stmt) { visit(id, stmt); });
    for (auto& [buffer, fragment] : planner_.plan.fragments) {
      if (fragment.metadata_of && observed_.contains(buffer)) {
        throw Inexpressible{planner_.kernel[buffer].location,
                            "sparse metadata in a fragment that is not simply loaded from memory"};
      }
      const auto wish = wishes_.find(buffer);
      if (wish == wishes_.end() || observed_.contains(buffer)) continue;
      fragment.layout = wish->second;
      fragment.for_mma = true;
    }
  }

 private:
  void visit(ir::StmtId id, const ir::Stmt& stmt) {
    const auto* move = std::get_if<ir::MoveFragment>(&stmt.op);
    if (move != nullptr && !planner_.is_in(move->source, ir::Storage::Fragment) &&
        is_whole(planner_, move->destination)) {
      return;
    }
    const auto* mma = std::get_if<ir::Mma>(&stmt.op);
    if (mma == nullptr) {
      const ir::BufferUses uses = ir::buffers_of(planner_.kernel, stmt);
      observed_.insert(uses.reads.begin(), uses.reads.end());
      observed_.insert(uses.writes.begin(), uses.writes.end());
      return;
    }
    const MmaPlan& plan = planner_.plan.mmas.at(id);
    const ir::BufferId accumulator = planner_.kernel[mma->accumulator].buffer;
    observed_.insert(accumulator);
    planner_.plan.fragments.at(accumulator).asynchronous |= plan.kind == MmaPlan::Kind::Warpgroup;
    wish(mma->a, plan.a);
    wish(mma->b, plan.b);
    if (mma->metadata && planner_.is_in(mma->metadata, ir::Storage::Fragment) &&
        plan.kind != MmaPlan::Kind::Scalar) {
      const int slabs = plan.a.rows_per_thread() / 2;
      const int words = slabs * static_cast<int>(plan.steps.size());
      wish(mma->metadata, {.type = ir::Type::U32, .rows = ir::kSlabRows * ((words + 1) / 2)});
      planner_.plan.fragments.at(planner_.kernel[mma->metadata].buffer).metadata_of = id;
    } else if (mma->metadata) {
      observed_.insert(planner_.kernel[mma->metadata].buffer);
    }
  }

  /// A layout of no rows stands for the standard one.
  void wish(ir::ViewId view, const FragmentLayout& layout) {
    const ir::BufferId buffer = planner_.kernel[view].buffer;
    if (layout.rows == 0 || !is_whole(planner_, view) ||
        wishes_.emplace(buffer, layout).first->second != layout) {
      observed_.insert(buffer);
    }
  }

  Planner& planner_;
  std::map<ir::BufferId, FragmentLayout> wishes_;
  ir::BufferSet observed_;
};

/// Registers have no addresses, so every variable that picks one must be known after unrolling.
void unroll_register_loops(Planner& planner) {
  std::set<ir::VariableId> picking;
  std::vector<ir::ExprId> pending;
  for (const ir::View& view : planner.kernel.views) {
    if (!planner.plan.fragments.contains(view.buffer)) continue;
    for (const ir::Axis& axis : view.axes) pending.push_back(axis.origin);
  }
  while (!pending.empty()) {
    const ir::ExprId root = pending.back();
    pending.pop_back();
    ir::walk(planner.kernel, root, [&](ir::ExprId, const ir::Expr& expr) {
      if (!expr.variable || !picking.insert(expr.variable).second) return;
      if (const auto value = planner.algebra.facts().definition(expr.variable))
        pending.push_back(value);
    });
  }
  planner.each<ir::For>([&](ir::StmtId id, const ir::For& loop) {
    const Term length = planner.algebra.term(loop.end) - planner.algebra.term(loop.begin);
    if (!length.constant()) return;
    // The steps of one tile also run best as straight code, with constant addresses.
    const bool steps =
        loop.unroll == 0 && *length.constant() <= kMaxUnrolledSteps * loop.step &&
        ir::contains<ir::Mma>(planner.kernel, loop.body) &&
        !ir::contains<ir::For, ir::While, ir::Copy, ir::WaitEvent>(planner.kernel, loop.body);
    if (steps || picking.contains(loop.index)) planner.plan.unrolled.insert(id);
  });
}

}  // namespace

int FragmentLayout::rows_per_thread() const { return ir::rows_per_thread(rows, warps); }

int FragmentLayout::slots() const { return rows_per_thread() * std::max(groups * run, 1); }

Term FragmentLayout::slot(const Term& nth_row, const Term& nth_column) const {
  if (columns == 0) return nth_row;
  return ((nth_row / 2 * groups + nth_column / run) * 2 + nth_row % 2) * run + nth_column % run;
}

Term FragmentLayout::row(const Term& thread, const Term& nth_row) const {
  return (nth_row / 2 * warps + thread / ir::kWarpSize % warps) * ir::kSlabRows +
         nth_row % 2 * kRowsPerAccess + thread % ir::kWarpSize / ir::kLanesPerRow;
}

Term FragmentLayout::column(const Term& thread, const Term& nth_column) const {
  return (nth_column / run * ir::kLanesPerRow + thread % ir::kLanesPerRow) * run + nth_column % run;
}

int warps_of(const Planner& planner, ir::BufferId fragment) {
  const ir::Buffer& buffer = planner.kernel[fragment];
  const int threads = ir::unit_size(buffer.owner, planner.plan.threads.value_or(0));
  if (threads < ir::kWarpSize || threads % ir::kWarpSize != 0) {
    throw Inexpressible{buffer.location, "a fragment that does not belong to whole warps"};
  }
  return threads / ir::kWarpSize;
}

void plan_fragments(Planner& planner) {
  for (const ir::BufferId id : planner.launch.buffers) {
    if (planner.kernel[id].storage != ir::Storage::Fragment) continue;
    planner.plan.fragments[id] = {.layout = standard_layout(planner, id)};
  }
  Chooser(planner).run();
  unroll_register_loops(planner);
}

}  // namespace croq::codegen
