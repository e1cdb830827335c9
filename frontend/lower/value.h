#pragma once

#include <string>
#include <variant>
#include <vector>

#include "ir/kernel.h"
#include "support/id.h"

/// What an expression of the language stands for while it is lowered.
namespace croq::frontend {

using ir::ExprId;
using ExprIds = std::vector<ExprId>;

struct Scalar {
  ExprId value;
  /// Present for a bounded variable.
  ExprId bound;
  /// Whether a name initialised with it can be assigned.
  bool is_mutable = false;
};

/// A shape or a tuple. An item with no value is `_`.
struct List {
  std::vector<Scalar> items;
  bool is_shape = false;
};

/// A buffer or a part of one.
struct Tile {
  /// One view, or several of one shape among which `selector` picks at run time.
  std::vector<ir::View> cases;
  ExprId selector;
  /// The leading axes that are dimensions of an array and still need a subscript.
  int open_axes = 0;
  bool squeezable = false;
  /// Whether its tiles start at other distances than their extents.
  bool stepped = false;

  const ir::View& view() const { return cases.front(); }
};

/// A `shared` scalar, which lives in a buffer of one element.
struct SharedScalar {
  ir::ViewId view;
};

struct Iterator;
/// Variables of a `with`, whose values change as `foreach` loops open and close.
struct Iterators {
  std::vector<Id<Iterator>> items;
  bool is_tuple = false;
};

struct Handle;
using HandleId = Id<Handle>;

struct EventArray;
struct EventRef {
  Id<EventArray> array;
  ExprIds subscripts;
  /// The argument of `.at`.
  ExprId order;
  /// Whether the last subscript is written as `c ? a : b`.
  bool chosen = false;
};

struct Fragment;
struct FragmentRef {
  Id<Fragment> fragment;
  ExprIds subscripts;
};

struct Stream {
  int parameter = 0;
};

struct Text {
  std::string text;
};

struct Wildcard {};

/// A name whose declaration failed. Its uses fail too, in silence or as `unmodelled`.
struct Poison {
  std::string unmodelled;
};

using Value = std::variant<Scalar, List, Tile, SharedScalar, Iterators, HandleId, EventRef,
                           FragmentRef, Stream, Text, Wildcard, Poison>;

}  // namespace croq::frontend
