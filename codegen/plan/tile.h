#pragma once

#include <span>
#include <vector>

#include "codegen/analysis/algebra.h"

namespace croq::codegen {

/// The widest access of one thread, and the unit that swizzling moves.
constexpr int kChunkBytes = 16;
/// The rows after which a swizzle repeats.
constexpr int kSwizzleRows = 8;

/// How a shared buffer lies in memory. Unless it is plain, it is seen as `rows` rows of `pitch`
/// elements and cut into column panels of `panel_bytes`, stored one after the other. Within a panel
/// the chunks of each row are permuted as the copy engine and the tensor cores expect.
///
/// No two elements share a place: panel, row and column within the panel are the digits of the
/// address, and the permutation is an exclusive or of the chunk's number with bits of the row
/// alone.
struct SharedLayout {
  int64_t pitch = 0;
  int64_t rows = 0;
  int panel_bytes = 0;

  bool plain() const { return pitch == 0; }
  /// The hardware's name for it: panels of one chunk have nothing to permute.
  int swizzle() const { return panel_bytes > kChunkBytes ? panel_bytes : 0; }
};

struct TileAxis {
  Term origin;
  Term extent;
  /// Element `i` is inside when `first <= i < last`.
  Term first;
  Term last;
  Term size;
  Term stride;
};

using Index = std::vector<Term>;

/// A view, in terms.
struct Tile {
  ir::BufferId buffer;
  ir::Type type = ir::Type::F32;
  SharedLayout layout;
  Term offset;
  std::vector<TileAxis> axes;
  /// The axes that an index names, in its order.
  std::vector<int> visible;

  int rank() const { return static_cast<int>(visible.size()); }
  const TileAxis& axis(int nth) const { return axes[visible[nth]]; }
  int element_bytes() const { return ir::byte_size(type); }
  Index zero() const { return Index(visible.size()); }
  Term element_count() const;

  /// The element's number in the buffer, whatever the layout.
  Term linear(const Index& index) const;
  /// Its row and column in a buffer of panels.
  std::pair<Term, Term> row_and_column(const Index& index) const;
  /// Its place in memory, in elements: before and after the chunks are permuted.
  Term unswizzled(const Index& index) const;
  Term physical(const Index& index) const;

  /// Whether an element within the extents is inside, and whether all are.
  Condition inside(Algebra& algebra, const Index& index) const;
  Condition all_inside(Algebra& algebra) const;
  /// Whether every run of `count` along the last axis is contiguous, aligned within the buffer, and
  /// either wholly inside or wholly outside if the edge clips.
  Condition splits_into_runs(Algebra& algebra, int64_t count, ir::Edge edge) const;

  Tile transposed() const;
  Tile slice(int nth, const Term& start, const Term& extent) const;
};

Tile tile_of(Algebra& algebra, ir::ViewId view, const SharedLayout& layout = {});

/// The operands of a tree of `op`, which is `Min` or `Max`.
std::vector<ir::ExprId> bounds_in(Algebra& algebra, ir::ExprId id, ir::Op op);

/// The number of elements of a buffer, in terms of what the host knows.
Term element_count(Algebra& algebra, ir::BufferId buffer);

}  // namespace croq::codegen
