// A tensor map clips at one box of global memory, which the host must know, and fills one dense box
// of shared memory. A view's other bounds, such as those of an enclosing tile that a block picks,
// become a condition: while the copy stays within them the map gives the same result. Otherwise
// it goes row by row, or as a last resort the issuing thread moves the elements itself.

#include <algorithm>

#include "codegen/plan/planner.h"
#include "ir/query.h"

namespace croq::codegen {
namespace {

constexpr std::string_view kRagged = "that is cut short by a bound which only its block knows";

/// The greatest divisor of `extent` that a box can hold: the whole, or a multiple of `unit` steps
/// so that each box starts aligned.
int64_t box_extent(int64_t extent, int64_t step_bytes, int64_t alignment) {
  for (int64_t part = std::min(extent, int64_t{ir::kMaxTmaBoxExtent}); part > 0; --part) {
    if (extent % part == 0 && (part == extent || part * step_bytes % alignment == 0)) return part;
  }
  return 0;
}

int alignment_of(const SharedLayout& layout) {
  return std::max(ir::kTmaSharedAlignment, kSwizzleRows * layout.swizzle());
}

/// The largest box that is dense in shared memory, or none.
std::vector<int64_t> choose_box(const Tile& tile) {
  const SharedLayout& layout = tile.layout;
  const int bytes = tile.element_bytes();
  const int64_t width = layout.panel_bytes / bytes;
  std::vector<int64_t> box(tile.rank());
  int64_t dense = 1;
  for (int nth = tile.rank() - 1; nth >= 0; --nth) {
    const int64_t extent = tile.axis(nth).extent.constant().value_or(0);
    const int64_t stride = tile.axis(nth).stride.constant().value_or(0);
    const bool inner = nth == tile.rank() - 1;
    if (extent <= 0 || stride <= 0 || (inner && stride != 1)) return {};
    if (inner && !layout.plain()) {
      if (extent % width != 0 || extent > layout.pitch) return {};
      box[nth] = width;
      dense = layout.pitch;
      continue;
    }
    if (!layout.plain() && stride % layout.pitch != 0) return {};
    const int64_t step = (layout.plain() ? stride : stride / layout.pitch * width) * bytes;
    box[nth] = stride == dense ? box_extent(extent, step, alignment_of(layout)) : 1;
    if (box[nth] == 0 || (box[nth] < extent && box[nth] * step % alignment_of(layout) != 0))
      return {};
    if (extent > 1) dense = box[nth] == extent ? stride * extent : 0;
  }
  return !box.empty() && box.back() * bytes % kChunkBytes == 0 ? box : std::vector<int64_t>{};
}

class CopyPlanner {
 public:
  CopyPlanner(Planner& planner, const ir::Copy& copy, Boxes boxes)
      : by_rows_(boxes == Boxes::Rows),
        algebra_(planner.algebra),
        loads_(planner.is_in(copy.source, ir::Storage::Global)),
        clips_((loads_ ? copy.source_edge : copy.destination_edge) == ir::Edge::Clip),
        view_(planner.kernel[loads_ ? copy.source : copy.destination]),
        global_(planner.plan.tile(algebra_, loads_ ? copy.source : copy.destination)),
        shared_(planner.plan.tile(algebra_, loads_ ? copy.destination : copy.source)),
        shared_clips_((loads_ ? copy.destination_edge : copy.source_edge) == ir::Edge::Clip),
        map_{.buffer = global_.buffer,
             .swizzle = shared_.layout.swizzle(),
             .promotion_bytes = copy.promotion_bytes} {}

  std::optional<std::pair<TmaPlan, TensorMap>> run() {
    plan_.box = choose_box(shared_);
    if (plan_.box.empty() || global_.axes.size() > size_t{ir::kMaxTmaRank} ||
        global_.visible.back() + 1U != global_.axes.size() || global_.axes.back().stride != 1) {
      return std::nullopt;
    }
    const int bytes = shared_.element_bytes();
    if (by_rows_) {
      std::fill(plan_.box.begin(), plan_.box.end() - 1, 1);
      if (!rows_start_aligned()) return std::nullopt;
    }
    map_.offset = on_host(view_.offset);
    for (size_t axis = global_.axes.size(); axis-- > 0;) add_axis(axis);
    const Condition starts_well =
        algebra_.multiple_of(global_.axes.back().origin * bytes, kChunkBytes);
    if (!starts_well.always()) plan_.slow_tiles = "that does not start on a multiple of 16 bytes";
    plan_.usable &= starts_well;
    plan_.usable &= algebra_.multiple_of(map_.offset * bytes, kChunkBytes);
    plan_.usable &= algebra_.multiple_of(shared_.unswizzled(shared_.zero()) * bytes,
                                         alignment_of(shared_.layout));
    if (shared_clips_) plan_.usable &= shared_.all_inside(algebra_);
    if (plan_.usable.refuted) return std::nullopt;
    return std::pair(plan_, map_);
  }

 private:
  /// The swizzle goes by the address, so a row may start anywhere in its pattern.
  bool rows_start_aligned() const {
    const auto is_aligned = [&](int64_t elements) {
      return elements * shared_.element_bytes() % ir::kTmaSharedAlignment == 0;
    };
    for (int nth = 0; nth + 1 < shared_.rank(); ++nth) {
      if (!is_aligned(*shared_.axis(nth).stride.constant())) return false;
    }
    return global_.axes.size() > 1 && is_aligned(plan_.box.back());
  }

  Term on_host(ir::ExprId id) {
    const ir::ExprId known = algebra_.on_host(id);
    plan_.usable.refuted |= !known;
    return known ? algebra_.term(known) : 0;
  }

  /// The host refuses a tensor whose own rows are not whole chunks, unless it has only one.
  bool map_ends_early(size_t number) const {
    return global_.axes.size() == 1 ||
           !ir::same_value(algebra_.kernel(), view_.axes[number].high, view_.axes[number].size);
  }

  void add_axis(size_t number) {
    const ir::Axis& axis = view_.axes[number];
    const TileAxis& along = global_.axes[number];
    Condition& usable = plan_.usable;
    int64_t box = 1;
    for (int nth = 0; nth < global_.rank(); ++nth) {
      if (global_.visible[nth] != number) continue;
      box = plan_.box[nth];
      usable &= algebra_.equal(along.extent, shared_.axis(nth).extent);
    }
    Term edge = on_host(axis.size);
    std::vector<Term> unknown;
    for (const ir::ExprId high : bounds_in(algebra_, axis.high, ir::Op::Min)) {
      const Term bound = algebra_.term(high);
      if (!clips_ || algebra_.less_equal(along.origin + along.extent, bound).always()) continue;
      if (const ir::ExprId known = algebra_.on_host(high)) {
        edge = min(edge, algebra_.term(known));
      } else {
        unknown.push_back(bound);
      }
    }
    // Each row is tested as it is issued.
    const bool is_left_to_rows = by_rows_ && !map_.box.empty();
    if (is_left_to_rows) unknown.clear();
    for (const Term& bound : unknown) {
      const Condition is_whole = algebra_.less_equal(min(along.origin + along.extent, edge), bound);
      if (!is_whole.always()) plan_.slow_tiles = kRagged;
      usable &= is_whole;
    }
    for (const ir::ExprId low : bounds_in(algebra_, axis.low, ir::Op::Max)) {
      // Loads may start before the tensor; stores may not.
      if (!clips_ || is_left_to_rows || (loads_ && algebra_.term(low).range().high <= 0)) continue;
      usable &= algebra_.less_equal(algebra_.term(low), along.origin);
    }
    usable &= algebra_.less(0, edge);
    // A store writes whole chunks, even past the end of the map's rows.
    const int bytes = shared_.element_bytes();
    if (!loads_ && clips_ && map_.box.empty() && edge.alignment() * bytes < kChunkBytes) {
      usable &= algebra_.multiple_of(min(along.origin + along.extent, edge) * bytes, kChunkBytes);
      if (map_ends_early(number)) plan_.slow_tiles = "whose rows end inside a piece of 16 bytes";
    }
    const Term stride = on_host(axis.stride);
    // The host checks a stride that only it knows.
    if (!map_.box.empty() && stride.constant() && edge != 1) {
      usable &= algebra_.multiple_of(stride * shared_.element_bytes(), kChunkBytes);
      usable &= algebra_.less(0, stride);
    }
    // A coordinate has 32 bits, so the map ends there.
    if (algebra_.kernel()[global_.buffer].large && edge.range().high > INT32_MAX) {
      usable &= algebra_.less_equal(along.origin + along.extent, INT32_MAX);
      edge = min(edge, INT32_MAX);
    }
    map_.extents.push_back(edge);
    map_.strides.push_back(stride);
    map_.box.push_back(box);
  }

  bool by_rows_;
  Algebra& algebra_;
  bool loads_;
  bool clips_;
  const ir::View& view_;
  Tile global_;
  Tile shared_;
  bool shared_clips_;
  TensorMap map_;
  TmaPlan plan_;
};

bool is_plain_transfer(const Planner& planner, const ir::Copy& copy) {
  const auto goes = [&](ir::Storage from, ir::Storage to) {
    return planner.is_in(copy.source, from) && planner.is_in(copy.destination, to);
  };
  return std::ranges::is_sorted(copy.permutation) && copy.padding.empty() &&
         (goes(ir::Storage::Global, ir::Storage::Shared) ||
          goes(ir::Storage::Shared, ir::Storage::Global));
}

}  // namespace

void plan_tma_copies(Planner& planner) {
  if (!planner.plan.features.tma) return;
  auto& maps = planner.plan.maps;
  planner.each<ir::Copy>([&](ir::StmtId id, const ir::Copy& copy) {
    if (copy.engine != ir::Engine::Tma || !is_plain_transfer(planner, copy)) return;
    const auto number_of = [&](const TensorMap& map) {
      const size_t nth =
          std::ranges::find(maps, map, &std::pair<TensorMap, Location>::first) - maps.begin();
      if (nth == maps.size()) maps.emplace_back(map, planner.kernel[id].location);
      return nth;
    };
    auto planned = CopyPlanner(planner, copy, Boxes::Large).run();
    if (!planned) return;
    auto& [plan, map] = *planned;
    plan.map = number_of(map);
    const auto rows =
        plan.slow_tiles == kRagged ? CopyPlanner(planner, copy, Boxes::Rows).run() : std::nullopt;
    if (rows && rows->first.slow_tiles != kRagged) {
      plan.row_map = number_of(rows->second);
      plan.rows_usable = rows->first.usable;
      plan.slow_tiles = rows->first.slow_tiles;
    }
    planner.plan.tmas[id] = plan;
  });
}

}  // namespace croq::codegen
