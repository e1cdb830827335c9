#include <fmt/core.h>

#include "frontend/lower/memory/tiles.h"
#include "frontend/lower/memory/transfers.h"
#include "frontend/lower/mma/fragments.h"
#include "frontend/lower/scalar/expressions.h"
#include "frontend/lower/scalar/scalars.h"
#include "frontend/lower/statements.h"
#include "ir/query.h"

namespace croq::frontend {
namespace {

using ir::Op;
using ir::Origin;
using ir::Scope;
using ir::Storage;

std::optional<FragmentRef> visible_fragment(Context& cx, const ast::Name& name) {
  const Symbol* symbol = cx.find(name.text);
  const auto* ref = symbol != nullptr ? std::get_if<FragmentRef>(&symbol->value) : nullptr;
  return ref != nullptr ? std::optional(*ref) : std::nullopt;
}

void lower_fill(Context& cx, const ast::Mma& mma) {
  const size_t count = mma.result ? 1 : 2;
  need_operands(cx, mma, count, count, "`c = mma.fill value;` or `mma.fill c, value;`");
  const ExprId value = scalar_of(cx, mma.operands.back()).value;
  auto ref = mma.result ? visible_fragment(cx, *mma.result) : fragment_of(cx, mma.operands[0]);
  if (mma.result && ref) {
    const Fragment& old = cx.fragments[ref->fragment];
    if (old.kind != FragmentKind::Accumulator || (mma.type && old.type && mma.type != old.type))
      ref.reset();
  }
  if (!ref) ref = declare_accumulator(cx, {.name = *mma.result, .node = &mma, .type = mma.type});
  const Fragment& fragment = cx.fragments[ref->fragment];
  if (fragment.kind == FragmentKind::Loaded && !cx.facts.accumulators.contains(fragment.node)) {
    cx.fail(codes::kFragmentMisuse, cx.place.location,
            fmt::format("`{}` is an operand, and only an accumulator can be filled",
                        fragment.name.text),
            "declare a `frag` with an initial value for a constant operand");
  }
  if (fragment.buffer) fill_fragment(cx, fragment_tile(cx, *ref, cx.place.location), value);
}

/// Reports a tile that has not the shape of a fragment.
void check_move(Context& cx, const Tile& memory, ExprIds wanted) {
  const ExprIds shape = shape_of(memory);
  const auto refuse = [&] {
    cx.fail(codes::kShapeMismatch, cx.place.location,
            fmt::format("the tile has the shape {}, but the fragment needs {}", cx.text(shape),
                        cx.text(wanted)),
            "take a tile of the fragment's shape with `.subspan(...)`");
  };
  if (shape.size() != wanted.size()) refuse();
  for (size_t d = 0; d < shape.size(); ++d) {
    const ExprId same = cx.know.expand(cx.build.wide(Op::Equal, shape[d], wanted[d]));
    if (cx.literal(same) == 0) refuse();
    want_extent(cx, shape[d], wanted[d], codes::kMmaShape);
    cx.require(same, codes::kMmaShape, "the tile has the extent {}, but the fragment has {}",
               {shape[d], wanted[d]});
  }
}

/// A tile of the fragment's rank and constant shape, at the same place.
Tile fitted(Context& cx, Tile tile, const ExprIds& shape) {
  const size_t rank = shape_of(tile).size();
  if (rank > shape.size()) squeeze(cx, tile, rank - shape.size());
  check_move(cx, tile, shape);
  for (ir::View& view : tile.cases) {
    const std::vector<ir::Axis*> axes = visible_axes(view);
    for (size_t d = 0; d < axes.size(); ++d) axes[d]->extent = shape[d];
  }
  return tile;
}

void load_into(Context& cx, const FragmentRef& ref, const Tile& source) {
  const ir::ViewId destination = fragment_view(cx, ref);
  const ir::Participants participants = owner_participants(cx, destination);
  for_each_case(cx, fitted(cx, source, ir::shape_of(cx.kernel[destination])), [&](ir::ViewId view) {
    cx.emit(
        ir::MoveFragment{.source = view, .destination = destination, .participants = participants});
  });
}

void check_swizzle(Context& cx, const ast::Mma& mma, const Tile& source) {
  const int stated = swizzle_width(cx, mma.swizzle);
  const ir::Buffer& buffer = buffer_of(cx, source);
  if (stated == 0 || buffer.swizzle == 0 || stated == buffer.swizzle) return;
  cx.report(codes::kSwizzleMismatch, cx.place.location,
            fmt::format("this reads `{}` with a swizzle of {} bytes, but it is filled with {}",
                        buffer.name, stated, buffer.swizzle),
            "use one width in the transfer and the MMA");
}

void lower_load(Context& cx, const ast::Mma& mma) {
  const size_t count = mma.result ? 1 : 2;
  need_operands(cx, mma, count, count, "`a = mma.load tile;` or `mma.load tile, a;`");
  Tile source = tile_of(cx, mma.operands[0]);
  if (const size_t rank = shape_of(source).size(); rank > 2) squeeze(cx, source, rank - 2);
  check_swizzle(cx, mma, source);
  if (!mma.result) return load_into(cx, fragment_of(cx, mma.operands[1]), source);
  if (const auto old = visible_fragment(cx, *mma.result)) {
    const Fragment& fragment = cx.fragments[old->fragment];
    if (!fragment.buffer && fragment.source && !cx.declared_here(mma.result->text)) {
      cx.facts.learn(cx.facts.named_operands, &mma);
    } else if (fragment.buffer && fragment.array_extents.empty() &&
               fragment.type == buffer_of(cx, source).type &&
               same_shape(cx, cx.kernel[fragment.buffer].shape, shape_of(source))) {
      return load_into(cx, *old, source);
    }
  }
  Fragment fragment{.name = *mma.result,
                    .node = &mma,
                    .kind = FragmentKind::Loaded,
                    .wants_registers = mma.into_registers};
  bool constant = true;
  for (const ExprId extent : shape_of(source)) {
    want_regular(cx, extent, codes::kMmaShape);
    constant = constant && cx.literal(cx.know.expand(extent));
  }
  // Only sparse metadata can do without a constant shape; the MMA judges that.
  if (constant && !cx.facts.named_operands.contains(&mma)) {
    cx.redeclare(*mma.result, load_fragment(cx, std::move(fragment), source));
    return;
  }
  pin(cx, source);
  fragment.source = std::move(source);
  cx.redeclare(*mma.result, FragmentRef{cx.fragments.add(std::move(fragment))});
}

/// WMMA shapes and transposed stores write their whole tile; the other stores clip.
bool clips(Context& cx, const ast::Mma& mma, ir::ViewId source, const Tile& destination) {
  if (mma.masked) return true;
  const ir::Buffer& fragment = cx.kernel.buffer_of(source);
  const ExprIds shape = ir::shape_of(cx.kernel[source]);
  const bool wmma = fragment.owner == Scope::Warp && cx.literal(wide_product(cx, shape)) == 256;
  return buffer_of(cx, destination).storage == Storage::Global && !mma.transposed && !wmma;
}

void apply_mask(Context& cx, const ast::Mma& mma, Tile& destination) {
  for (size_t d = 0; d + 2 < mma.operands.size(); ++d) {
    ExprId count = integer_of(cx, mma.operands[d + 2]);
    if (cx.know.reads_memory(count)) count = cx.settle(count);
    for (ir::View& view : destination.cases) {
      const std::vector<ir::Axis*> axes = visible_axes(view);
      if (d >= axes.size()) continue;
      axes[d]->high =
          cx.build.wide(Op::Min, axes[d]->high, cx.build.wide(Op::Add, axes[d]->origin, count));
    }
  }
}

/// An accumulator that no MMA uses takes its shape from where it is stored.
void shape_from_store(Context& cx, const FragmentRef& ref, const Tile& destination) {
  const Fragment& fragment = cx.fragments[ref.fragment];
  const ExprIds shape = shape_of(destination);
  if (fragment.buffer || fragment.source || shape.size() != 2 || cx.facts.changed) return;
  const auto rows = cx.literal(shape[0]);
  const auto columns = cx.literal(shape[1]);
  if (!rows || !columns || cx.incomplete) return;
  cx.facts.learn(cx.facts.accumulators, fragment.node,
                 {*rows, *columns, fragment.type.value_or(buffer_of(cx, destination).type)});
}

void lower_store(Context& cx, const ast::Mma& mma) {
  need_operands(cx, mma, mma.masked ? 3 : 2, mma.masked ? 4 : 2,
                "`mma.store c, tile;` or `mma.store.mask c, tile, rows, columns;`");
  const FragmentRef ref = fragment_of(cx, mma.operands[0]);
  Tile destination = tile_of(cx, mma.operands[1]);
  shape_from_store(cx, ref, destination);
  const ir::ViewId source = fragment_view(cx, ref);
  const ir::Participants participants = owner_participants(cx, source);
  ExprIds shape = ir::shape_of(cx.kernel[source]);
  if (mma.transposed) std::swap(shape.front(), shape.back());
  const bool cut_short = clip_varying_extents(cx, destination, shape);
  destination = fitted(cx, std::move(destination), shape);
  if (buffer_of(cx, destination).storage == Storage::Local)
    throw NotModelled{"`mma.store` to a local buffer"};
  apply_mask(cx, mma, destination);
  const ir::Edge edge =
      cut_short || clips(cx, mma, source, destination) ? ir::Edge::Clip : ir::Edge::Fault;
  settle_mmas(cx);
  cx.order(participants.scope, Origin::Added);
  for_each_case(cx, destination, [&](ir::ViewId view) {
    cx.emit(
        ir::MoveFragment{source, view, edge, mma.transposed && shape.size() == 2, participants});
  });
  if (mma.async) return;
  const bool implicit = participants.scope == Scope::Warpgroup && !cx.legacy() &&
                        buffer_of(cx, destination).storage == Storage::Shared;
  const bool whole_role = cx.place.in_role || !cx.launch->has_async_roles;
  cx.order(implicit && whole_role ? Scope::Block : participants.scope,
           implicit ? Origin::Implicit : Origin::Added);
}

void lower_scale(Context& cx, const ast::Mma& mma) {
  need_operands(cx, mma, 3, 3, "`mma.scale c, row_scales, scale;`");
  const FragmentRef ref = fragment_of(cx, mma.operands[0]);
  const ir::BufferId product = cx.fragments[ref.fragment].unscaled;
  if (!product) {
    cx.fail(codes::kFragmentMisuse, cx.place.location,
            fmt::format("no MMA on `{}` comes before this `mma.scale` in its block",
                        cx.fragments[ref.fragment].name.text),
            "it scales the products of the MMAs before it, and adds them");
  }
  add_scaled(cx, ref, product, mma.operands[1], mma.operands[2]);
  // The elements of an array are scaled one by one, out of one array of products.
  if (ref.subscripts.empty()) {
    cx.fragments[ref.fragment].unscaled = {};
  } else {
    fill_fragment(cx, fragment_tile(cx, ref, cx.place.location, product), cx.build.integer(0));
  }
}

void lower_wait(Context& cx, const ast::Mma& mma) {
  const auto is_wait = [](const ast::Mma& other) { return other.kind == ast::MmaKind::Wait; };
  if (mma.kind == ast::MmaKind::Commit && ast::contains<ast::Mma>(cx.source->body, is_wait)) return;
  if (mma.kind == ast::MmaKind::Wait &&
      constant_of(cx, mma.operands[0], "a number of MMA groups") != 0) {
    throw NotModelled{"`mma.wait` with groups left pending"};
  }
  if (cx.launch->known.mma_owner == Scope::Warpgroup) cx.emit(ir::WaitMma{});
}

}  // namespace

void need_operands(Context& cx, const ast::Mma& mma, size_t least, size_t most,
                   std::string_view form) {
  const bool may_name =
      mma.kind <= ast::MmaKind::Load || (mma.kind == ast::MmaKind::Multiply && mma.async);
  if (mma.operands.size() >= least && mma.operands.size() <= most && (may_name || !mma.result))
    return;
  cx.fail(codes::kArgumentCount, cx.place.location,
          fmt::format("this operation has {} operands{}", mma.operands.size(),
                      mma.result ? " and a result" : ""),
          fmt::format("write {}", form));
}

bool clip_varying_extents(Context& cx, Tile& tile, const ExprIds& shape) {
  bool found = false;
  for (ir::View& view : tile.cases) {
    const std::vector<ir::Axis*> axes = visible_axes(view);
    for (size_t d = 0; d < axes.size() && axes.size() == shape.size(); ++d) {
      ir::Axis& axis = *axes[d];
      if (cx.know.on_host(axis.extent)) continue;
      axis.high =
          cx.build.wide(Op::Min, axis.high, cx.build.wide(Op::Add, axis.origin, axis.extent));
      axis.extent = shape[d];
      found = true;
    }
  }
  return found;
}

FragmentRef load_fragment(Context& cx, Fragment fragment, const Tile& source) {
  fragment.source = source;
  const FragmentRef ref{cx.fragments.add(std::move(fragment))};
  place_fragment(cx, ref.fragment, buffer_of(cx, source).type, shape_of(source));
  load_into(cx, ref, source);
  return ref;
}

void lower(Context& cx, const ast::Mma& mma) {
  cx.need_launch("an MMA operation");
  if (!mma.schedule.empty() && mma.kind != ast::MmaKind::Multiply) {
    cx.fail(codes::kMmaSchedule, cx.place.location, "only a multiplication has a schedule");
  }
  switch (mma.kind) {
    case ast::MmaKind::Fill: return lower_fill(cx, mma);
    case ast::MmaKind::Load: return lower_load(cx, mma);
    case ast::MmaKind::Multiply: return lower_multiply(cx, mma);
    case ast::MmaKind::Store: return lower_store(cx, mma);
    case ast::MmaKind::Scale: return lower_scale(cx, mma);
    case ast::MmaKind::Commit:
    case ast::MmaKind::Wait: return lower_wait(cx, mma);
  }
}

}  // namespace croq::frontend
