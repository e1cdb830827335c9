#pragma once

#include <span>
#include <string_view>

#include "debugger/expression/term.h"

/// What the debugger can do with tiles and the language cannot. Indices are checked when the result
/// is evaluated, and the rest at once; a mistake throws `UsageError`.
namespace croq::debugger {

/// One index, or a range from `first` to below `end`, either of which may be left out.
struct Subscript {
  ir::ExprId first;
  ir::ExprId end;
  bool is_range = false;
};

/// The same elements, with each axis counted from 0 in a grid.
Term::Tile from_zero(Translation& translation, ir::View view);
/// There may be fewer subscripts than dimensions.
Term::Tile subscripted(Translation& translation, Term::Tile tile,
                       std::span<const Subscript> subscripts);
/// As in the language, an event's order wraps round its slots.
Term::Slots slot_of(Translation& translation, const Term::Slots& slots,
                    std::span<const Subscript> subscripts);
/// The value of a tile's only element.
ir::ExprId element_of(Translation& translation, const Term::Tile& tile);

/// `sum`, in 64 bits, `min` and `max`, and whether any element `isnan` or `isinf`.
bool is_reduction(std::string_view function);
ir::ExprId reduced(Translation& translation, std::string_view function, const Term::Tile& tile);

}  // namespace croq::debugger
