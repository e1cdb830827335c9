#include "frontend/lower/memory/tiles.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/lower/concurrency/futures.h"
#include "frontend/lower/mma/fragments.h"
#include "frontend/lower/scalar/expressions.h"
#include "frontend/lower/scalar/scalars.h"
#include "ir/print.h"
#include "ir/query.h"

namespace croq::frontend {

namespace {

/// Whether a view's rows are shorter than those of its frame.
bool is_narrow(Context& cx, const ir::View& view) {
  bool outer = false;
  for (const ir::Axis& axis : view.axes) {
    if (outer && !cx.know.equal(axis.extent, axis.size)) return true;
    outer = outer || cx.literal(axis.extent) != 1;
  }
  return false;
}

}  // namespace

Tile whole_tile(Context& cx, ir::BufferId buffer) {
  return {.cases = {cx.build.whole(buffer, cx.place.location)},
          .open_axes = cx.kernel[buffer].array_rank};
}

Tile as_tile(Context& cx, const Value& value, Location location) {
  if (const auto* handle = std::get_if<HandleId>(&value)) return data_of(cx, *handle, location);
  if (!std::holds_alternative<Tile>(value)) fail_kind(cx, location, "a buffer or a view", value);
  Tile tile = std::get<Tile>(value);
  if (tile.open_axes > 0) {
    const std::string& name = buffer_of(cx, tile).name;
    cx.fail(codes::kRankMismatch, location,
            fmt::format("`{}` is an array of buffers and lacks a subscript", name),
            fmt::format("write `{}[i]`", name));
  }
  for (ir::View& view : tile.cases) view.location = location;
  return tile;
}

Tile tile_of(Context& cx, const ast::Expr& expr) {
  return as_tile(cx, evaluate(cx, expr), expr.location);
}

const ir::Buffer& buffer_of(const Context& cx, const Tile& tile) {
  return cx.kernel[tile.view().buffer];
}

ExprIds shape_of(const Tile& tile) {
  ExprIds shape = ir::shape_of(tile.view());
  shape.erase(shape.begin(), shape.begin() + tile.open_axes);
  return shape;
}

ExprIds span_of(Context& cx, const Value& value, Location location) {
  if (const auto* tile = std::get_if<Tile>(&value)) return shape_of(*tile);
  if (const auto* fragment = std::get_if<FragmentRef>(&value)) {
    return shape_of(fragment_tile(cx, *fragment, location));
  }
  return shape_of(as_tile(cx, value, location));
}

std::vector<ir::Axis*> visible_axes(ir::View& view) {
  std::vector<ir::Axis*> axes;
  for (ir::Axis& axis : view.axes) {
    if (!axis.squeezed) axes.push_back(&axis);
  }
  return axes;
}

bool same_shape(Context& cx, const ExprIds& left, const ExprIds& right) {
  return std::ranges::equal(left, right, [&](ExprId x, ExprId y) { return cx.know.equal(x, y); });
}

void check_alike(Context& cx, const Tile& first, const Tile& other) {
  const ir::Buffer& a = buffer_of(cx, first);
  const ir::Buffer& b = buffer_of(cx, other);
  if (a.type == b.type && a.storage == b.storage &&
      same_shape(cx, shape_of(first), shape_of(other))) {
    return;
  }
  cx.fail(codes::kShapeMismatch, cx.place.location,
          fmt::format("{} {} {} cannot take the place of {} {} {}", name_of(b.storage),
                      name_of(b.type), cx.text(shape_of(other)), name_of(a.storage),
                      name_of(a.type), cx.text(shape_of(first))),
          "tiles that are selected or swapped together need one storage, type and shape");
}

void check_index(Context& cx, ExprId index, ExprId extent, std::string_view name,
                 Location location) {
  const auto position = cx.literal(index);
  const auto limit = cx.literal(extent);
  if (!position || cx.place.unreachable || (*position >= 0 && (!limit || *position < *limit)))
    return;
  cx.report(codes::kIndexOutOfBounds, location,
            fmt::format("index {} is outside this dimension of `{}`, whose extent is {}", *position,
                        name, cx.text(extent)),
            "indices count from 0");
}

void subscript_tile(Context& cx, Tile& tile, ExprId index, Location location) {
  const std::string name = buffer_of(cx, tile).name;
  if (tile.open_axes == 0) {
    cx.fail(codes::kRankMismatch, location, fmt::format("`{}` has one subscript too many", name),
            "an element is read with `.at(...)`");
  }
  if (cx.know.reads_memory(index)) index = cx.settle(index);
  for (ir::View& view : tile.cases) {
    ir::Axis& axis = *visible_axes(view).front();
    check_index(cx, index, axis.extent, name, location);
    axis.origin = index;
    axis.extent = cx.build.integer(1);
    axis.squeezed = true;
  }
  --tile.open_axes;
}

Tile select_tile(Context& cx, ExprId index, const std::vector<Value>& choices) {
  std::vector<Tile> tiles;
  for (const Value& choice : choices) {
    tiles.push_back(as_tile(cx, choice, cx.place.location));
    check_alike(cx, tiles.front(), tiles.back());
    if (tiles.back().selector) throw NotModelled{"a `select` among selected buffers"};
  }
  Tile result{.selector = index};
  for (const Tile& tile : tiles) result.cases.push_back(tile.view());
  return result;
}

void pin(Context& cx, Tile& tile) {
  std::map<ir::VariableId, ExprId> held;
  std::map<ExprId, ExprId> pinned;
  const auto hold_mutable = [&](ExprId id) -> ExprId {
    if (cx.kernel[id].op != ir::Op::Variable) return {};
    const ir::VariableId variable = cx.kernel[id].variable;
    if (cx.kernel[variable].kind != ir::VariableKind::Mutable) return {};
    ExprId& copy = held[variable];
    return copy ? copy : copy = cx.hold(id, cx.kernel[variable].name);
  };
  const auto fix = [&](ExprId& id) {
    if (cx.literal(id)) return;
    ExprId& result = pinned[id];
    if (!result) result = cx.settle(cx.know.rewrite(id, hold_mutable));
    id = result;
  };
  if (tile.selector) fix(tile.selector);
  for (ir::View& view : tile.cases) {
    fix(view.offset);
    for (ir::Axis& axis : view.axes) {
      for (ExprId* part :
           {&axis.origin, &axis.extent, &axis.low, &axis.high, &axis.size, &axis.stride}) {
        fix(*part);
      }
    }
    for (ir::Enclosure& enclosure : view.enclosures) {
      fix(enclosure.offset);
      for (ir::Enclosure::Side& side : enclosure.sides) {
        for (ExprId* part : {&side.size, &side.low, &side.high}) fix(*part);
      }
    }
  }
}

void for_each_case(Context& cx, const Tile& tile, const std::function<void(ir::ViewId)>& emit) {
  const auto from = [&](const auto& self, size_t nth) -> void {
    const ir::ViewId view = cx.kernel.views.add(tile.cases[nth]);
    if (nth + 1 == tile.cases.size()) return emit(view);
    ir::If branch{arithmetic(cx, ir::Op::Equal, tile.selector, static_cast<int64_t>(nth))};
    branch.then_body = cx.region([&] { emit(view); });
    branch.else_body = cx.region([&] { self(self, nth + 1); });
    cx.emit(std::move(branch));
  };
  from(from, 0);
}

void reject_tile_arithmetic(Context& cx, std::string_view op, const Value& left, const Value& right,
                            Location location) {
  const auto* a = std::get_if<Tile>(&left);
  const auto* b = std::get_if<Tile>(&right);
  if (a != nullptr && b != nullptr) {
    const ExprIds x = shape_of(*a);
    const ExprIds y = shape_of(*b);
    for (size_t back = 1; back <= std::min(x.size(), y.size()); ++back) {
      const ExprId same = cx.build.wide(ir::Op::Equal, x[x.size() - back], y[y.size() - back]);
      if (cx.literal(same) != 0) continue;
      cx.fail(codes::kShapeMismatch, location,
              fmt::format("`{}` joins the shapes {} and {}", op, cx.text(x), cx.text(y)),
              "their last dimensions must agree");
    }
  }
  throw NotModelled{"arithmetic on whole buffers"};
}

Element element_of(Context& cx, const Value& object, const ast::Expr& at) {
  Element element{.indices = values_of(integers_of(cx, std::span(at.operands).subspan(1))),
                  .location = at.location};
  const auto* fragment = std::get_if<FragmentRef>(&object);
  const auto* array = std::get_if<Tile>(&object);
  if (fragment != nullptr) {
    element.tile = as_tile(cx, fragment_tile(cx, *fragment, at.location), at.location);
  } else if (array != nullptr && ir::shape_of(array->view()).size() == element.indices.size()) {
    // An array's subscripts may lead the indices.
    element.tile = as_tile(cx, Tile{array->cases, array->selector}, at.location);
  } else {
    element.tile = as_tile(cx, object, at.location);
  }
  for (ExprId& index : element.indices) {
    if (element.tile.selector) index = cx.repeatable(index);
  }
  if (fragment != nullptr) check_fragment_access(cx, *fragment, element.indices);
  const ExprIds shape = shape_of(element.tile);
  const ir::View& view = element.tile.view();
  const std::string name = view.name.empty() ? cx.kernel[view.buffer].name : view.name;
  cx.hazard(Hazard::NarrowNamedView, !view.name.empty() && is_narrow(cx, view));
  if (shape.size() != element.indices.size()) {
    cx.fail(codes::kRankMismatch, at.location,
            fmt::format("`{}` has the shape {}, but {} indices are given", name, cx.text(shape),
                        element.indices.size()),
            "give one index for each dimension");
  }
  for (size_t d = 0; d < shape.size(); ++d) {
    check_index(cx, element.indices[d], shape[d], name, at.location);
  }
  return element;
}

Element element_of(Context& cx, const ast::Expr& expr) {
  const Symbol* symbol = expr.kind == ast::ExprKind::Name ? cx.find(expr.text) : nullptr;
  if (const auto* shared =
          symbol != nullptr ? std::get_if<SharedScalar>(&symbol->value) : nullptr) {
    return {{.cases = {cx.kernel[shared->view]}}, {cx.build.integer(0)}, expr.location};
  }
  if (expr.kind != ast::ExprKind::Method || expr.text != "at" || selects_tile(expr)) {
    fail_kind(cx, expr.location, "an element such as `x.at(i)`", evaluate(cx, expr));
  }
  return element_of(cx, evaluate(cx, expr.operands[0]), expr);
}

ExprId load(Context& cx, const Element& element) {
  ExprIds loads;
  for (const ir::View& view : element.tile.cases) {
    loads.push_back(cx.build.load(cx.kernel.views.add(view), element.indices, element.location));
  }
  return pick(cx, element.tile.selector, loads);
}

void store(Context& cx, const Element& element, ExprId value) {
  value = convert_implicitly(cx, value, buffer_of(cx, element.tile).type);
  for_each_case(cx, element.tile,
                [&](ir::ViewId view) { cx.emit(ir::Store{view, element.indices, value}); });
}

}  // namespace croq::frontend
