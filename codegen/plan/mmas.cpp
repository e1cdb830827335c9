// Each MMA gets the best of three forms. A warpgroup instruction needs its shared operands in a
// layout that a descriptor can express. Warp instructions take any shape, padded with zeros, and
// any place, through registers. Scalar multiply-adds take any type.

#include <algorithm>
#include <bit>
#include <numeric>

#include "codegen/plan/planner.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/regions.h"
#include "ir/query.h"

namespace croq::codegen {
namespace {

using ir::Type;

constexpr int kWordBytes = 4;

bool is_fp8(Type type) { return type == Type::F8E4M3 || type == Type::F8E5M2; }
bool is_single(Type type) { return type == Type::F32 || type == Type::TF32; }
bool is_byte(Type type) { return type == Type::S8 || type == Type::U8; }

/// The type in which a warp instruction takes an operand, without loss.
Type widened(Type type, const Features& features) {
  if (ir::byte_size(type) > 1 || type == Type::F8UE8M0) return type;
  if (ir::is_float(type) && !features.fp8_warp_mma) return Type::F16;
  if (ir::is_float(type)) return type == Type::F8E5M2 ? type : Type::F8E4M3;
  return ir::is_signed_integer(type) ? Type::S8 : Type::U8;
}

bool has_instruction(Type a, Type b, Type accumulator, bool sparse) {
  if (is_byte(a)) return is_byte(b) && accumulator == Type::S32;
  if (is_single(a)) return is_single(b) && accumulator == Type::F32 && !sparse;
  if (a == Type::BF16) return b == a && accumulator == Type::F32;
  const bool floats = (a == Type::F16 && b == a) || (is_fp8(a) && is_fp8(b));
  return floats && (accumulator == Type::F16 || accumulator == Type::F32);
}

int extent_of(const Tile& tile, int axis, Location location) {
  const auto extent = tile.rank() == 2 ? tile.axis(axis).extent.constant() : std::nullopt;
  if (!extent) throw Inexpressible{location, "an MMA whose shape is not a constant"};
  return static_cast<int>(*extent);
}

FragmentLayout operand_layout(Type type, int rows, int columns, int warps, bool transposed,
                              int step_columns) {
  const int run = std::max(kWordBytes / ir::byte_size(type), 1);
  const int padded = (columns + step_columns - 1) / step_columns * step_columns;
  return {type, rows, columns, warps, run, padded / (4 * run), transposed};
}

std::optional<SharedOperand> describe(const Tile& tile, int step_bytes) {
  const SharedLayout& layout = tile.layout;
  if (layout.plain()) return std::nullopt;
  const bool mn_major = tile.axis(1).stride != 1;
  const int inner = mn_major ? 0 : 1;
  if (tile.axis(inner).stride != 1 || tile.axis(1 - inner).stride != layout.pitch)
    return std::nullopt;
  if (mn_major && tile.element_bytes() != 2) return std::nullopt;
  const auto [row, column] = tile.row_and_column(tile.zero());
  const bool in_frame = &tile.axis(inner) == &tile.axes.back() &&
                        tile.axes.back().size == layout.pitch && column == tile.axes.back().origin;
  if (!in_frame && (column + tile.axis(inner).extent).range().high > layout.pitch)
    return std::nullopt;
  const bool swizzled = layout.swizzle() != 0;
  const int needed = swizzled && !mn_major ? step_bytes : layout.panel_bytes;
  if (row.alignment() < kSwizzleRows || column.alignment() * tile.element_bytes() < needed ||
      layout.panel_bytes < needed) {
    return std::nullopt;
  }
  const int64_t next_rows = kSwizzleRows * layout.panel_bytes;
  const int64_t next_panel = layout.rows * layout.panel_bytes;
  if (mn_major && !swizzled) return SharedOperand{tile, mn_major, next_rows, next_panel};
  return SharedOperand{tile, mn_major, swizzled && !mn_major ? kChunkBytes : next_panel, next_rows};
}

/// False if the author's order does not fall on whole steps.
bool choose_steps(MmaPlan& plan, const ir::Mma& mma, int step) {
  plan.step = step;
  plan.steps.resize((plan.k + step - 1) / step);
  std::iota(plan.steps.begin(), plan.steps.end(), 0);
  const int parts = static_cast<int>(mma.step_order.size());
  if (parts == 0) return true;
  if (plan.k % (parts * step) != 0) return false;
  const int length = plan.k / step / parts;
  for (int& nth : plan.steps) nth = mma.step_order[nth / length] * length + nth % length;
  return true;
}

bool try_warpgroup(MmaPlan& plan, const ir::Mma& mma, const Tile& a, const Tile& b, Type result,
                   bool a_in_registers) {
  const int density = plan.sparse ? 2 : 1;
  const int step = ir::kMmaStepBytes / a.element_bytes() * density;
  const int unit = is_byte(a.type) && plan.n > 24 ? 16 : 8;
  if (!has_instruction(a.type, b.type, result, plan.sparse) || plan.m % ir::kWgmmaRows != 0 ||
      plan.n % unit != 0 || plan.n > ir::kMaxWgmmaColumns || plan.k % step != 0) {
    return false;
  }
  plan.shared_b = describe(b, ir::kMmaStepBytes * density);
  if (!a_in_registers) plan.shared_a = describe(a, ir::kMmaStepBytes);
  if (!plan.shared_b || !choose_steps(plan, mma, step)) return false;
  plan.a = operand_layout(a.type, plan.m, plan.k / density, 4, mma.a_transposed, step / density);
  plan.kind = MmaPlan::Kind::Warpgroup;
  return true;
}

MmaPlan plan_mma(Planner& planner, ir::StmtId id, const ir::Mma& mma) {
  const Location location = planner.kernel[id].location;
  const Tile a = operand_tile(planner, mma.a, mma.a_transposed);
  const Tile b = operand_tile(planner, mma.b, mma.b_transposed);
  const Type result = planner.kernel.buffer_of(mma.accumulator).type;
  MmaPlan plan{.m = extent_of(a, 0, location),
               .n = extent_of(b, 0, location),
               .k = extent_of(b, 1, location),
               .sparse = static_cast<bool>(mma.metadata)};
  const Features& features = planner.plan.features;
  if (features.warpgroup_mma && mma.kind == ir::MmaKind::Warpgroup &&
      try_warpgroup(plan, mma, a, b, result, planner.is_in(mma.a, ir::Storage::Fragment))) {
    return plan;
  }
  const int density = plan.sparse ? 2 : 1;
  const Type a_type = widened(a.type, features);
  const Type b_type = widened(b.type, features);
  const int step = ir::kMmaStepBytes / ir::byte_size(a_type) * density;
  if (features.warp_mma && has_instruction(a_type, b_type, result, plan.sparse) &&
      !(plan.sparse && is_fp8(a_type) && result == Type::F16) && choose_steps(plan, mma, step)) {
    const int warps = warps_of(planner, planner.kernel[mma.accumulator].buffer);
    plan.kind = MmaPlan::Kind::Warp;
    plan.a =
        operand_layout(a_type, plan.m, plan.k / density, warps, mma.a_transposed, step / density);
    plan.b = operand_layout(b_type, plan.n, plan.k, 1, mma.b_transposed, step);
    return plan;
  }
  const int parts = std::max<int>(static_cast<int>(mma.step_order.size()), 1);
  choose_steps(plan, mma, std::max(plan.k / parts, 1));
  return plan;
}

bool same_place(Planner& planner, ir::ViewId left, ir::ViewId right) {
  const Tile a = tile_of(planner.algebra, left);
  const Tile b = tile_of(planner.algebra, right);
  const auto place = a.linear(a.zero()).constant();
  return a.buffer == b.buffer && place && place == b.linear(b.zero()).constant() && a.rank() == 2 &&
         b.rank() == 2 && a.axis(0).extent == b.axis(0).extent &&
         a.axis(1).extent == b.axis(1).extent;
}

/// Finds the warpgroup MMA that is sure to be the first to touch `view` in these statements, and
/// tells it when to start from zero. `later` holds in all but the first pass of enclosing loops.
bool start_from_zero(Planner& planner, ir::ViewId view, std::span<const ir::StmtId> statements,
                     ir::ExprId later) {
  ir::Builder& builder = planner.algebra.builder();
  for (const ir::StmtId id : statements) {
    if (ir::contains<ir::Break, ir::Continue>(planner.kernel, {id})) return false;
    if (!ir::buffers_in(planner.kernel, {id}).touches(planner.kernel[view].buffer)) continue;
    if (const auto* loop = std::get_if<ir::For>(&planner.kernel[id].op)) {
      const auto begin = planner.algebra.term(loop->begin).constant();
      if (!begin || planner.algebra.facts().range(loop->end).low <= *begin) return false;
      const auto again =
          builder.binary(ir::Op::NotEqual, builder.variable(loop->index), loop->begin);
      return start_from_zero(planner, view, loop->body, builder.binary(ir::Op::Or, later, again));
    }
    const auto* mma = std::get_if<ir::Mma>(&planner.kernel[id].op);
    if (mma == nullptr || !same_place(planner, view, mma->accumulator)) return false;
    MmaPlan& plan = planner.plan.mmas.at(id);
    if (plan.kind != MmaPlan::Kind::Warpgroup || plan.accumulates) return false;
    if (planner.kernel[mma->a].buffer == planner.kernel[view].buffer) return false;
    plan.accumulates = later;
    return true;
  }
  return false;
}

void find_implied_fills(Planner& planner, const ir::Region& region) {
  for (size_t index = 0; index < region.size(); ++index) {
    const ir::Stmt& stmt = planner.kernel[region[index]];
    for (const ir::Region* nested : ir::operands_of(stmt).regions)
      find_implied_fills(planner, *nested);
    const auto* fill = std::get_if<ir::Fill>(&stmt.op);
    if (fill != nullptr && is_all_zero_bits(planner.kernel, fill->value) &&
        start_from_zero(planner, fill->destination, std::span(region).subspan(index + 1),
                        planner.algebra.builder().boolean(false))) {
      planner.plan.implied_fills.insert(region[index]);
    }
  }
}

}  // namespace

Tile operand_tile(Planner& planner, ir::ViewId view, bool transposed) {
  const Tile tile = planner.plan.tile(planner.algebra, view);
  return transposed ? tile.transposed() : tile;
}

void plan_mmas(Planner& planner) {
  planner.each<ir::Mma>([&](ir::StmtId id, const ir::Mma& mma) {
    planner.plan.mmas[id] = plan_mma(planner, id, mma);
  });
}

void plan_implied_fills(Planner& planner) { find_implied_fills(planner, planner.launch.body); }

}  // namespace croq::codegen
