#include <fmt/core.h>

#include "frontend/lower/memory/tiles.h"
#include "frontend/lower/mma/fragments.h"
#include "frontend/lower/scalar/expressions.h"
#include "frontend/lower/scalar/scalars.h"

/// `mma.scale c, rows, s` changes the statements before it: the MMAs on `c` in its block go to a
/// zeroed product, which it then scales and adds to `c`.
namespace croq::frontend {
namespace {

using ir::Op;

const std::string& accumulator_name(const ast::Mma& mma) {
  return ast::base_name(mma.operands.front());
}

/// The accumulator that a statement scales, if it is an `mma.scale`.
Fragment* scaled_by(Context& cx, const ast::Stmt& stmt, Id<Fragment>& id) {
  const auto* mma = std::get_if<ast::Mma>(&stmt.node);
  if (mma == nullptr || mma->kind != ast::MmaKind::Scale) return nullptr;
  const Symbol* symbol = cx.find(accumulator_name(*mma));
  const auto* ref = symbol != nullptr ? std::get_if<FragmentRef>(&symbol->value) : nullptr;
  return ref != nullptr ? &cx.fragments[id = ref->fragment] : nullptr;
}

/// The tile of row scales, [rows, 1] or [1, rows], as one dimension.
Tile scale_column(Context& cx, const ast::Expr& expr, ExprId rows) {
  Tile scales = tile_of(cx, expr);
  const ExprIds given = shape_of(scales);
  if (given.size() == 2) {
    const size_t along = cx.literal(given[0]) == 1 ? 1 : 0;
    want_extent(cx, given[along], rows, codes::kMmaShape);
    // Where `chunkat` leaves the other extent to the shape, its first element is the one read.
    for (ir::View& view : scales.cases) {
      ir::Axis& across = *visible_axes(view)[1 - along];
      if (!cx.literal(across.extent)) across.extent = cx.build.integer(1);
    }
  }
  squeeze(cx, scales, given.size() - 1);
  clip_varying_extents(cx, scales, {rows});
  if (!same_shape(cx, shape_of(scales), {rows})) {
    cx.fail(codes::kShapeMismatch, expr.location,
            fmt::format("the scales have the shape {}, but the accumulator has {} rows",
                        cx.text(given), cx.text(rows)),
            "give one scale for each row, as [rows, 1] or [1, rows]");
  }
  return scales;
}

}  // namespace

void prepare_scaling(Context& cx, std::span<const ast::Stmt> rest) {
  for (const ast::Stmt& later : rest.subspan(1)) {
    Id<Fragment> id;
    Fragment* fragment = scaled_by(cx, later, id);
    if (fragment == nullptr || !fragment->buffer || fragment->unscaled) continue;
    const auto multiplies = [&](const ast::Mma& mma) {
      return mma.kind == ast::MmaKind::Multiply && !mma.scaled &&
             accumulator_name(mma) == fragment->name.text;
    };
    if (!ast::contains<ast::Mma>(rest.front(), multiplies)) continue;
    fragment->unscaled = add_unscaled(cx, id);
    fill_fragment(cx, whole_tile(cx, fragment->unscaled), cx.build.integer(0));
  }
}

void finish_scaling(Context& cx, const ast::Block& block) {
  for (const ast::Stmt& stmt : block) {
    Id<Fragment> id;
    if (Fragment* fragment = scaled_by(cx, stmt, id)) fragment->unscaled = {};
  }
}

ir::BufferId add_unscaled(Context& cx, Id<Fragment> accumulator) {
  ir::Buffer buffer = cx.kernel[cx.fragments[accumulator].buffer];
  buffer.name += "_unscaled";
  return cx.add_buffer(std::move(buffer));
}

void add_scaled(Context& cx, const FragmentRef& accumulator, ir::BufferId product,
                const ast::Expr& row_scales, const ast::Expr& scale) {
  const Location location = cx.place.location;
  const ir::ViewId sum = fragment_view(cx, accumulator);
  const ir::ViewId part = fragment_view(cx, accumulator, product);
  const ExprId rows = shape_of({{cx.kernel[sum]}})[0];
  Tile scales = scale_column(cx, row_scales, rows);
  if (scales.selector) throw NotModelled{"scales in a selected buffer"};
  const ExprId factor = cx.hold(convert(cx, scalar_of(cx, scale).value, ir::Type::F32), "scale");
  if (cx.kernel[product].owner == ir::Scope::Warpgroup)
    cx.emit(ir::WaitMma{0, ir::Origin::Implicit});
  const ir::Axis axis = *visible_axes(scales.cases.front()).front();
  emit_apply(cx, sum, [&](const ExprIds& at) {
    const auto element = [&](ir::ViewId view) {
      return convert(cx, cx.build.load(view, at, location), ir::Type::F32);
    };
    const ExprId inside =
        cx.build.wide(Op::Less, cx.build.wide(Op::Add, axis.origin, at[0]), axis.high);
    cx.emit(ir::If{inside, cx.region([&] {
                     const ExprId row_scale =
                         convert(cx, load(cx, {scales, {at[0]}, location}), ir::Type::F32);
                     const ExprId scaled =
                         cx.build.binary(Op::Mul, element(part), row_scale, location);
                     const ExprId total = cx.build.fma(scaled, factor, element(sum), location);
                     cx.emit(ir::Store{sum, at, convert(cx, total, cx.kernel[product].type)});
                   })});
  });
}

}  // namespace croq::frontend
