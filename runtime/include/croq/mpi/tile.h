#pragma once

// The part of a tensor that travels to a rank.

#include <initializer_list>

#include "../abi.h"
#include "span.h"

namespace croq::mpi {

/// The least box around the elements that were added. It is plain data, and is sent as it is.
class Tile {
 public:
  Tile() = default;
  Tile(std::initializer_list<s64> shape, size_t element_bytes, bool is_written)
      : written(is_written), element_bytes_(static_cast<s64>(element_bytes)) {
    for (const s64 extent : shape) shape_[rank_++] = kernel::max<s64>(extent, 0);
  }

  /// One span for each axis.
  void add(std::initializer_list<Span> box) { add_box(box.begin()); }

  /// Elements by their number in the whole tensor.
  void add_run(Span elements) {
    Span box[CROQ_MAX_RANK];
    const s64 row = whole_bytes() / element_bytes_ / kernel::max<s64>(shape_[0], 1);
    if (row == 0 || elements.high < 0) return;
    box[0] = {elements.low / row, elements.high / row};
    add_box(box);
  }

  s64 whole_bytes() const {
    s64 total = element_bytes_;
    for (int axis = 0; axis < rank_; ++axis) total *= shape_[axis];
    return total;
  }

  /// The bytes of the whole tensor from the box's first element to past its last.
  s64 begin() const { return empty_ ? 0 : offset_of(&Span::low); }
  s64 end() const { return empty_ ? 0 : offset_of(&Span::high) + element_bytes_; }

  /// Calls `visit(offset, bytes)` for each row of the box, in order.
  template <typename Visit>
  void each_row(Visit visit) const {
    if (!empty_) each_row(visit, 0, 0);
  }

  bool written = false;

 private:
  void add_box(const Span* given) {
    Span box[CROQ_MAX_RANK];
    for (int axis = 0; axis < rank_; ++axis) {
      box[axis] = clipped(given[axis], Span::of(0), Span::of(shape_[axis]));
      if (box[axis].low > box[axis].high) return;
    }
    for (int axis = 0; axis < rank_; ++axis)
      box_[axis] = empty_ ? box[axis] : hull(box_[axis], box[axis]);
    empty_ = false;
  }

  s64 offset_of(s64 Span::* corner) const {
    s64 element = 0;
    for (int axis = 0; axis < rank_; ++axis) element = element * shape_[axis] + box_[axis].*corner;
    return element * element_bytes_;
  }

  template <typename Visit>
  void each_row(Visit& visit, int axis, s64 outer) const {
    const Span along = box_[axis];
    const s64 start = outer * shape_[axis];
    if (axis + 1 == rank_)
      return visit((start + along.low) * element_bytes_,
                   (along.high - along.low + 1) * element_bytes_);
    for (s64 at = along.low; at <= along.high; ++at) each_row(visit, axis + 1, start + at);
  }

  s64 element_bytes_ = 1;
  int rank_ = 0;
  bool empty_ = true;
  s64 shape_[CROQ_MAX_RANK] = {};
  Span box_[CROQ_MAX_RANK];
};

}  // namespace croq::mpi
