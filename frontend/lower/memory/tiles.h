#pragma once

#include <functional>

#include "frontend/lower/context.h"

/// Buffers, their views and their elements.
namespace croq::frontend {

// tiles.cpp
Tile whole_tile(Context& cx, ir::BufferId buffer);
/// A buffer, a view or a future's data, with every array dimension subscripted.
Tile as_tile(Context& cx, const Value& value, Location location);
Tile tile_of(Context& cx, const ast::Expr& expr);
const ir::Buffer& buffer_of(const Context& cx, const Tile& tile);
/// Without the dimensions of an array.
ExprIds shape_of(const Tile& tile);
/// The shape of a tile, a future or a fragment.
ExprIds span_of(Context& cx, const Value& value, Location location);
/// The axes that are not squeezed.
std::vector<ir::Axis*> visible_axes(ir::View& view);
bool same_shape(Context& cx, const ExprIds& left, const ExprIds& right);
/// Reports tiles that cannot stand for one another.
void check_alike(Context& cx, const Tile& first, const Tile& other);

/// Reports an index that is a constant outside a constant extent.
void check_index(Context& cx, ExprId index, ExprId extent, std::string_view name,
                 Location location);
void subscript_tile(Context& cx, Tile& tile, ExprId index, Location location);
Tile select_tile(Context& cx, ExprId index, const std::vector<Value>& choices);
/// Makes a tile keep its place when the mutables in it change.
void pin(Context& cx, Tile& tile);
/// Has `emit` lower a statement for each view that a tile may be, under a test of which it is.
void for_each_case(Context& cx, const Tile& tile, const std::function<void(ir::ViewId)>& emit);
[[noreturn]] void reject_tile_arithmetic(Context& cx, std::string_view op, const Value& left,
                                         const Value& right, Location location);

struct Element {
  Tile tile;
  ExprIds indices;
  Location location;
};

/// `at` is the `.at(...)` whose object has the value `object`.
Element element_of(Context& cx, const Value& object, const ast::Expr& at);
/// Reports an expression that is no element.
Element element_of(Context& cx, const ast::Expr& expr);
ExprId load(Context& cx, const Element& element);
void store(Context& cx, const Element& element, ExprId value);

// views.cpp
/// Whether this `.at` picks a tile, as after `.subspan`, rather than an element.
bool selects_tile(const ast::Expr& at);
Tile evaluate_view(Context& cx, const ast::Expr& method);
/// Hides up to `count` axes of extent 1, outermost first.
void squeeze(Context& cx, Tile& tile, size_t count);
/// Asks the next round to give the chunks behind this extent their intended size, with `code` for
/// the shapes at which they have another.
void want_regular(Context& cx, ExprId extent, const Code& code);
/// The same for an extent that is itself a chunk's, and must be the constant `wanted`.
void want_extent(Context& cx, ExprId extent, ExprId wanted, const Code& code);

// reshape.cpp
/// Moves a view's offset to its first element and removes its axes, for the caller to give it new
/// ones. With `enclose`, what it covered stays a limit.
void start_new_frame(Context& cx, ir::View& view, ir::Frame frame, bool enclose);
Tile span_as(Context& cx, const ast::Expr& method);
void check_extent(Context& cx, ExprId extent, Location location);

}  // namespace croq::frontend
