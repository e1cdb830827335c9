#pragma once

#include "codegen/print/function.h"

namespace croq::codegen {

/// Part of a fragment. Rows and columns are those of its layout.
struct FragmentRef {
  std::string name;
  FragmentLayout layout;
  int rows = 0;
  int columns = 0;
  /// Where it starts among a thread's rows and columns.
  Term first_row;
  Term first_column;
  /// Loading it also writes zeros past its extents.
  bool padded = false;

  bool is_whole() const { return rows == layout.rows && columns == layout.columns; }
  int rows_per_thread() const;
  int columns_per_thread() const;
  std::string element(Function& function, const Term& nth_row, const Term& nth_column) const;
  /// A pointer to the register that holds it.
  std::string words(Function& function, const Term& nth_row, const Term& nth_column) const;
};

FragmentRef fragment_of(Function& function, ir::ViewId view);
FragmentRef declare_fragment(Function& function, std::string_view name,
                             const FragmentLayout& layout);

/// A coordinate that differs between lanes, but only within the `width` from `start`.
struct LaneCoordinate {
  Term value;
  Term start;
  int width = 1;
};

/// A matrix in memory or in a fragment of the standard layout.
class Matrix {
 public:
  /// With `transposed`, the view's second axis comes first.
  Matrix(Function& function, ir::ViewId view, bool transposed);

  ir::Type type() const { return tile_.type; }
  bool in_registers() const { return fragment_.has_value(); }
  const Tile& tile() const { return tile_; }
  /// For many calls of `at` during which it does not change. The whole warp must get here.
  Matrix gathered() const;
  /// The columns from `start` on.
  Matrix from_column(const Term& start) const;

  /// The element's value, or zero unless `valid`. The whole warp must evaluate it. `row` counts
  /// within the warp's own rows, and `whole_row` within those of all the owner's.
  std::string at(const LaneCoordinate& row, const Term& whole_row, const LaneCoordinate& column,
                 const Condition& valid) const;

  /// Copies all that `to` has room for, converting through `via`.
  void print_load(const FragmentRef& to, ir::Type via) const;

 private:
  bool try_matrix_loads(const FragmentRef& to) const;

  Function* function_;
  Tile tile_;
  std::optional<FragmentRef> fragment_;
  bool transposed_;
  Term first_column_;
  Location location_;
};

/// Calls `body(nth_row, nth_column)` in unrolled loops. A row has `columns` positions.
void each_position(Function& function, int rows, int columns,
                   const std::function<void(const Term&, const Term&)>& body);

/// With `implied`, the next MMA does not read what it writes.
void print_fragment_fill(Function& function, const ir::Fill& fill, bool implied);
void print_fragment_move(Function& function, const ir::MoveFragment& move);
void print_fragment_store(Function& function, const ir::MoveFragment& move);
void print_combine_rows(Function& function, const ir::CombineRows& combine);
void print_apply(Function& function, const ir::Apply& apply,
                 const std::function<void(const ir::Region&)>& print_region);

/// The row of 16 bytes at which this lane points, when a warp moves four matrices: two halves of a
/// slab by two column groups. With `transposed`, those bytes run down the fragment's columns.
Index matrix_row(Function& function, const FragmentLayout& layout, const Term& slab,
                 const Term& pair, bool transposed);

}  // namespace croq::codegen
