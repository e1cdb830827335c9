#include <fmt/core.h>

#include <algorithm>

#include "frontend/lower/memory/tiles.h"
#include "frontend/lower/scalar/expressions.h"
#include "frontend/lower/scalar/scalars.h"
#include "ir/query.h"

namespace croq::frontend {
namespace {

using ir::Op;

/// Whether constants show that the view's elements do not follow one another in memory.
bool has_gaps(Context& cx, const ir::View& view) {
  int64_t dense = 1;
  for (auto axis = view.axes.rbegin(); axis != view.axes.rend(); ++axis) {
    const auto extent = cx.literal(axis->extent);
    const auto stride = cx.literal(axis->stride);
    if (extent == 1) continue;
    if (!extent || !stride) return false;
    if (*stride != dense) return true;
    if (__builtin_mul_overflow(dense, *extent, &dense)) return false;
  }
  return false;
}

/// Reshapes by hiding axes of extent 1, if that is all it takes. Edges then still clip.
bool reshape_by_squeezing(Context& cx, ir::View& view, const ExprIds& shape) {
  ir::View result = view;
  size_t matched = 0;
  for (ir::Axis* axis : visible_axes(result)) {
    if (matched < shape.size() && cx.know.equal(axis->extent, shape[matched])) {
      ++matched;
    } else if (cx.literal(axis->extent) == 1) {
      axis->squeezed = true;
    } else {
      return false;
    }
  }
  if (matched == shape.size()) view = std::move(result);
  return matched == shape.size();
}

/// The factors of a product, with its constants multiplied into `constant`.
ExprIds factors_of(Context& cx, ExprId root, int64_t& constant) {
  ExprIds found;
  for (ExprIds pending = {root}; !pending.empty();) {
    const ExprId id = pending.back();
    pending.pop_back();
    const ir::Expr& expr = cx.kernel[id];
    if (expr.op == Op::Mul || (expr.op == Op::Cast && expr.type == ir::Type::S64)) {
      pending.insert(pending.end(), expr.operands.begin(), expr.operands.end());
    } else if (expr.op != Op::Literal ||
               __builtin_mul_overflow(constant, expr.integer, &constant)) {
      found.push_back(id);
    }
  }
  return found;
}

bool same_factors(Context& cx, ExprId left, ExprId right) {
  left = cx.know.expand(left);
  right = cx.know.expand(right);
  if (!cx.know.is_small(left) || !cx.know.is_small(right)) return false;
  int64_t left_constant = 1;
  int64_t right_constant = 1;
  const ExprIds a = factors_of(cx, left, left_constant);
  const ExprIds b = factors_of(cx, right, right_constant);
  return left_constant == right_constant &&
         std::ranges::is_permutation(a, b, [&](ExprId x, ExprId y) { return cx.know.equal(x, y); });
}

bool covers_buffer(Context& cx, const ir::View& view) {
  return view.frame == ir::Frame::Direct &&
         std::ranges::all_of(view.axes, [&](const ir::Axis& axis) {
           return cx.literal(axis.origin) == 0 && cx.literal(axis.low) == 0 &&
                  cx.know.equal(axis.extent, axis.size) && cx.know.equal(axis.high, axis.size);
         });
}

ir::Enclosure enclosure_of(Context& cx, const ir::View& view) {
  ir::Enclosure enclosure{view.offset};
  for (const ir::Axis& axis : view.axes) {
    const ExprId end = cx.build.wide(Op::Add, axis.origin, axis.extent);
    enclosure.sides.push_back({axis.size, cx.build.wide(Op::Max, axis.low, axis.origin),
                               cx.build.wide(Op::Min, axis.high, end)});
  }
  if (view.frame != ir::Frame::Strided) return enclosure;
  // Strides make no box, so the limits are the least and the greatest element.
  const ExprId one = cx.build.integer(1);
  ExprId least = cx.build.integer(0);
  ExprId end = one;
  for (size_t d = 0; d < view.axes.size(); ++d) {
    const auto [size, low, high] = enclosure.sides[d];
    const ExprId first = cx.build.wide(Op::Mul, low, view.axes[d].stride);
    const ExprId last =
        cx.build.wide(Op::Mul, cx.build.wide(Op::Sub, high, one), view.axes[d].stride);
    least = cx.build.wide(Op::Add, least, cx.build.wide(Op::Min, first, last));
    end = cx.build.wide(Op::Add, end, cx.build.wide(Op::Max, first, last));
  }
  const ExprId count = cx.build.wide(Op::Sub, end, least);
  return {cx.build.wide(Op::Add, view.offset, least), {{count, cx.build.integer(0), count}}};
}

}  // namespace

void check_extent(Context& cx, ExprId extent, Location location) {
  if (cx.literal(extent).value_or(1) > 0 || cx.place.unreachable) return;
  cx.fail(codes::kEmptyExtent, location, fmt::format("this has the extent {}", cx.text(extent)),
          "every extent and bound must be at least 1");
}

void start_new_frame(Context& cx, ir::View& view, ir::Frame frame, bool enclose) {
  if (enclose && !covers_buffer(cx, view)) view.enclosures.push_back(enclosure_of(cx, view));
  for (const ir::Axis& axis : view.axes) {
    view.offset =
        cx.build.wide(Op::Add, view.offset, cx.build.wide(Op::Mul, axis.origin, axis.stride));
  }
  view.frame = frame;
  view.axes.clear();
}

Tile span_as(Context& cx, const ast::Expr& method) {
  Value object = evaluate(cx, method.operands[0]);
  // An array of buffers is reshaped from its first one.
  for (auto* array = std::get_if<Tile>(&object); array != nullptr && array->open_axes > 0;) {
    subscript_tile(cx, *array, cx.build.integer(0), method.location);
  }
  Tile tile = as_tile(cx, object, method.operands[0].location);
  ExprIds shape = values_of(integers_of(cx, std::span(method.operands).subspan(1)));
  for (ExprId& extent : shape) {
    check_extent(cx, extent, method.location);
    extent = cx.settle(extent);
  }
  const ExprId before = wide_product(cx, shape_of(tile));
  const ExprId after = wide_product(cx, shape);
  if (!same_factors(cx, before, after)) {
    cx.require(cx.build.binary(Op::Equal, before, after), codes::kReshapeCount,
               "`span_as` turns {} elements into {}", {before, after},
               "the new shape must have as many elements as the old");
  }
  for (ir::View& view : tile.cases) {
    if (reshape_by_squeezing(cx, view, shape)) continue;
    const bool gaps = has_gaps(cx, view);
    if (gaps) {
      cx.report(codes::kReshapeGaps, method.location,
                fmt::format("the tile of shape {} has gaps, which `span_as` reads as elements",
                            cx.text(ir::shape_of(view))),
                "reshape before taking the tile, or copy the tile first");
    }
    // Choreo reads the gaps, so a kernel that is warned of them may mean to.
    start_new_frame(cx, view, ir::Frame::Reshaped, /*enclose=*/!gaps);
    view.axes = cx.build.dense_axes(shape);
  }
  tile.squeezable = true;
  return tile;
}

}  // namespace croq::frontend
