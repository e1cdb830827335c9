#pragma once

#include <vector>

#include "interp/execute/execute.h"

namespace croq::interp {

/// A view as the participants see it: the axes that are not squeezed, and the box that is
/// inside.
struct Tile {
  struct Axis {
    int64_t extent = 0;
    int64_t stride = 0;
    /// The indices that are inside are `begin` to `end - 1`.
    int64_t begin = 0;
    int64_t end = 0;
    /// Of index 0, in the view's frame.
    int64_t origin = 0;
  };

  ir::ViewId view;
  Allocation* allocation = nullptr;
  /// The element at index 0, whether or not that is inside.
  int64_t base = 0;
  /// At least one.
  std::vector<Axis> axes;
  /// A squeezed axis whose one coordinate, `origin`, is not within `begin` to `end - 1`.
  std::optional<Axis> missed;

  bool empty() const;
  bool whole() const;
  int64_t full_size() const;
  int64_t at(int64_t row, int64_t column) const {
    return base + row * axes[0].stride + column * axes[1].stride;
  }
  /// The least element inside, and one past the greatest.
  std::pair<int64_t, int64_t> reach() const;
  /// Shrinks the inside to what is also inside `other`, which has the same rank.
  void restrict_to(const Tile& other);
};

/// Evaluates a view, on which the active threads must agree. With `Edge::Fault`, an overhang is
/// reported.
Tile resolve(const Step& step, ir::ViewId view, ir::Edge edge);
/// Reports it if some of the indices below each axis's `extent` are not inside.
void check_inside(const Step& step, const Tile& tile);

/// What a statement writes to a tile, by which the race detector knows its repeats.
struct Written {
  const ir::ValueInputs& inputs;
  const Tile* source = nullptr;
  /// The value of a fill, or of a copy's padding.
  ir::ExprId fill;
  Scalar fill_value;
};

/// Tells the checkers and the observer of an access to all that is inside.
void touch(const Step& step, const Tile& tile, const Access& access,
           const Written* written = nullptr);
/// Reports a copy that writes an element twice, or one that it also reads for another.
void check_overlap(const Step& step, const Tile& from, const Tile& to);

void fill(const Tile& tile, Scalar value, Taint taint);
/// Writes what is inside `to` from the same indices of `from`, converting if the types differ.
void transfer(const Step& step, const Tile& from, const Tile& to);

/// What a copy writes, and the part of that which comes from its source, index for index.
struct CopiedTiles {
  Tile destination;
  Tile from;
  Tile to;
};

CopiedTiles copied_tiles(const Step& step, const ir::Copy& op);

/// Calls `visit(first, other_first)` for each run along the last axis of what is inside `tile`,
/// with the element at which it starts there and in `other`.
template <typename Visit>
void each_row(const Tile& tile, const Tile& other, Visit visit) {
  if (tile.empty()) return;
  const size_t outer = tile.axes.size() - 1;
  std::vector<int64_t> index(outer);
  int64_t first = tile.base;
  int64_t other_first = other.base;
  for (size_t d = 0; d <= outer; ++d) {
    first += tile.axes[d].begin * tile.axes[d].stride;
    other_first += tile.axes[d].begin * other.axes[d].stride;
  }
  for (bool more = true; more;) {
    visit(first, other_first);
    more = false;
    for (size_t d = outer; d-- > 0 && !more;) {
      const int64_t count = tile.axes[d].end - tile.axes[d].begin;
      more = ++index[d] < count;
      const int64_t move = more ? 1 : 1 - count;
      if (!more) index[d] = 0;
      first += move * tile.axes[d].stride;
      other_first += move * other.axes[d].stride;
    }
  }
}

}  // namespace croq::interp
