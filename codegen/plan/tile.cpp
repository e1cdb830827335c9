#include "codegen/plan/tile.h"

#include <algorithm>
#include "ir/target.h"

namespace croq::codegen {
namespace {

/// The coordinate along every axis, hidden ones included.
Index coordinates(const Tile& tile, const Index& index) {
  Index all;
  for (const TileAxis& axis : tile.axes) all.push_back(axis.origin);
  for (int nth = 0; nth < tile.rank(); ++nth) {
    all[tile.visible[nth]] = all[tile.visible[nth]] + index[nth];
  }
  return all;
}

bool is_visible(const Tile& tile, size_t axis) {
  return std::ranges::find(tile.visible, static_cast<int>(axis)) != tile.visible.end();
}

}  // namespace

std::vector<ir::ExprId> bounds_in(Algebra& algebra, ir::ExprId id, ir::Op op) {
  const ir::Expr& expr = algebra.kernel()[id];
  const bool widens = expr.op == ir::Op::Cast && !algebra.facts().may_wrap(id);
  if (expr.op != op && !widens) return {id};
  std::vector<ir::ExprId> bounds;
  for (const ir::ExprId operand : expr.operands) {
    for (const ir::ExprId bound : bounds_in(algebra, operand, op)) bounds.push_back(bound);
  }
  return bounds;
}

Tile tile_of(Algebra& algebra, ir::ViewId view, const SharedLayout& layout) {
  const ir::View& source = algebra.kernel()[view];
  Tile tile{.buffer = source.buffer,
            .type = algebra.kernel().buffer_of(view).type,
            .layout = layout,
            .offset = algebra.term(source.offset)};
  for (const ir::Axis& from : source.axes) {
    TileAxis axis{.origin = algebra.term(from.origin),
                  .extent = algebra.term(from.extent),
                  .size = algebra.term(from.size),
                  .stride = algebra.term(from.stride)};
    axis.last = axis.extent;
    for (const ir::ExprId low : bounds_in(algebra, from.low, ir::Op::Max)) {
      axis.first = max(axis.first, algebra.term(low) - axis.origin);
    }
    for (const ir::ExprId high : bounds_in(algebra, from.high, ir::Op::Min)) {
      axis.last = min(axis.last, algebra.term(high) - axis.origin);
    }
    if (!axis.first.range().fits_int()) axis.first = min(axis.first, axis.extent);
    if (!axis.last.range().fits_int()) axis.last = max(axis.last, 0);
    if (!from.squeezed) tile.visible.push_back(static_cast<int>(tile.axes.size()));
    tile.axes.push_back(std::move(axis));
  }
  return tile;
}

Term element_count(Algebra& algebra, ir::BufferId buffer) {
  Term count = 1;
  for (const ir::ExprId extent : algebra.kernel()[buffer].shape) {
    const ir::ExprId known = algebra.on_host(extent);
    count = count * algebra.term(known ? known : extent);
  }
  return count;
}

Term Tile::element_count() const {
  Term count = 1;
  for (int nth = 0; nth < rank(); ++nth) count = count * max(axis(nth).extent, 0);
  return count;
}

Term Tile::linear(const Index& index) const {
  const Index all = coordinates(*this, index);
  Term sum = offset;
  for (size_t nth = 0; nth < axes.size(); ++nth) sum = sum + all[nth] * axes[nth].stride;
  return sum;
}

std::pair<Term, Term> Tile::row_and_column(const Index& index) const {
  const Term whole = linear(index);
  // An element that is inside has its last coordinate below the frame's size, which no range shows.
  if (!axes.empty() && axes.back().stride == 1 && axes.back().size == layout.pitch) {
    const Term column = coordinates(*this, index).back();
    if ((whole - column) % layout.pitch == 0) return {(whole - column) / layout.pitch, column};
  }
  return {whole / layout.pitch, whole % layout.pitch};
}

namespace {

enum class Chunks : uint8_t { InOrder, Permuted };

Term place(const Tile& tile, const Index& index, Chunks chunks) {
  const SharedLayout& layout = tile.layout;
  if (layout.plain()) return tile.linear(index);
  const auto [row, column] = tile.row_and_column(index);
  const int64_t width = layout.panel_bytes / tile.element_bytes();
  const bool one_panel = width == layout.pitch;
  Term within = one_panel ? column : column % width;
  if (chunks == Chunks::Permuted) {
    const Term key =
        row / (ir::kMaxSwizzleBytes / layout.panel_bytes) % (layout.panel_bytes / kChunkBytes);
    within = within ^ key * (kChunkBytes / tile.element_bytes());
  }
  return ((one_panel ? 0 : column / width) * layout.rows + row) * width + within;
}

}  // namespace

Term Tile::unswizzled(const Index& index) const { return place(*this, index, Chunks::InOrder); }
Term Tile::physical(const Index& index) const { return place(*this, index, Chunks::Permuted); }

Condition Tile::inside(Algebra& algebra, const Index& index) const {
  Index all(axes.size());
  for (int nth = 0; nth < rank(); ++nth) all[visible[nth]] = index[nth];
  Condition condition;
  for (size_t nth = 0; nth < axes.size(); ++nth) {
    const TileAxis& along = axes[nth];
    if (along.first != 0) condition &= algebra.less_equal(along.first, all[nth]);
    if (along.last != along.extent) condition &= algebra.less(all[nth], along.last);
  }
  return condition;
}

Condition Tile::all_inside(Algebra& algebra) const {
  Condition condition;
  for (const TileAxis& along : axes) {
    condition &= algebra.less_equal(along.first, 0) & algebra.less_equal(along.extent, along.last);
  }
  return condition;
}

Condition Tile::splits_into_runs(Algebra& algebra, int64_t count, ir::Edge edge) const {
  if (count == 1) return {};
  if (rank() == 0 || axis(rank() - 1).stride != 1) return {.refuted = true};
  const TileAxis& inner = axis(rank() - 1);
  Condition condition =
      algebra.multiple_of(linear(zero()), count) & algebra.multiple_of(inner.extent, count);
  if (edge == ir::Edge::Clip) {
    condition &= algebra.multiple_of(inner.first, count) & algebra.multiple_of(inner.last, count);
  }
  for (size_t nth = 0; nth < axes.size(); ++nth) {
    if (&axes[nth] == &inner || !is_visible(*this, nth) || axes[nth].extent == 1) continue;
    condition &= algebra.multiple_of(axes[nth].stride, count);
  }
  return condition;
}

Tile Tile::transposed() const {
  Tile result = *this;
  std::ranges::reverse(result.visible);
  return result;
}

Tile Tile::slice(int nth, const Term& start, const Term& extent) const {
  Tile result = *this;
  TileAxis& along = result.axes[visible[nth]];
  along.origin = along.origin + start;
  along.first = max(along.first - start, 0);
  along.last = min(along.last - start, extent);
  along.extent = extent;
  return result;
}

}  // namespace croq::codegen
