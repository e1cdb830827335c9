#include <fmt/core.h>

#include "support/codes/fault.h"
#include "verifier/trace/tracer.h"

namespace croq::verifier {

Term product(Terms& terms, const std::vector<Term>& factors) {
  Term result = terms.literal(1);
  for (const Term factor : factors) result = result * factor;
  return result;
}

std::vector<Term> Tile::shape() const {
  std::vector<Term> extents;
  for (const Axis& axis : axes) {
    if (!axis.squeezed) extents.push_back(axis.extent);
  }
  return extents;
}

Place Tile::place(const std::vector<Term>& indices) const {
  Place result{.frame = view->frame, .offset = offset, .flat = offset};
  size_t next = 0;
  for (const Axis& axis : axes) {
    result.sizes.push_back(axis.size);
    result.coordinates.push_back(axis.squeezed ? axis.origin : axis.origin + indices[next++]);
    result.flat = result.flat + result.coordinates.back() * axis.stride;
  }
  return result;
}

Term Tile::inside(const Place& element) const {
  std::vector<Term> bounds;
  for (size_t nth = 0; nth < axes.size(); ++nth) {
    bounds.push_back(element.coordinates[nth] >= axes[nth].low);
    bounds.push_back(element.coordinates[nth] < axes[nth].high);
  }
  return all_of(offset.terms(), bounds);
}

std::vector<Term> coordinates_of(Term flat, const std::vector<Term>& sizes) {
  std::vector<Term> coordinates(sizes.size());
  for (size_t axis = sizes.size(); axis-- > 0;) {
    coordinates[axis] = axis == 0 ? flat : flat % sizes[axis];
    flat = flat / sizes[axis];
  }
  return coordinates;
}

Tile Tracer::tile_of(ir::ViewId id) {
  const ir::View& view = kernel_[id];
  Tile tile{.view = &view, .offset = view.offset ? index(view.offset) : terms_.literal(0)};
  for (const ir::Axis& axis : view.axes) {
    tile.axes.push_back({index(axis.origin), index(axis.extent), index(axis.low), index(axis.high),
                         index(axis.size), index(axis.stride), axis.squeezed});
  }
  for (const ir::Enclosure& enclosure : view.enclosures) {
    Tile::Enclosure box{.offset = index(enclosure.offset)};
    for (const ir::Enclosure::Side& side : enclosure.sides) {
      box.sizes.push_back(index(side.size));
      box.lows.push_back(index(side.low));
      box.highs.push_back(index(side.high));
    }
    tile.enclosures.push_back(std::move(box));
  }
  return tile;
}

std::vector<Term> Tracer::shape_of(ir::BufferId buffer) { return indices(kernel_[buffer].shape); }

void Tracer::check_in_buffer(const Tile& tile, const Place& place, Location location) {
  if (place.frame == ir::Frame::Direct) return;
  for (const Tile::Enclosure& enclosure : tile.enclosures)
    check_enclosed(tile, enclosure, place, location);
  const ir::BufferId buffer = tile.view->buffer;
  const Term size = product(terms_, shape_of(buffer));
  // A reshaped frame that fits settles it without the product of a coordinate and a stride.
  const bool fits =
      place.frame == ir::Frame::Reshaped &&
      !possible(place.offset < 0 || place.offset + product(terms_, place.sizes) > size);
  if (fits) return;
  require(Claim::Bounds, location, place.flat >= 0 && place.flat < size,
          fmt::format("this view stays inside `{}`", kernel_[buffer].name),
          &codes::kTileOutOfBounds);
}

void Tracer::check_enclosed(const Tile& tile, const Tile::Enclosure& enclosure, const Place& place,
                            Location location) {
  // A box with no gaps is an interval, which needs no division: below its outermost side that is
  // longer than 1, each is whole.
  Term first = enclosure.offset;
  Term length = terms_.literal(1);
  Term stride = length;
  Term is_dense = terms_.truth(true);
  Term is_whole = is_dense;
  for (size_t nth = enclosure.sizes.size(); nth-- > 0;) {
    const Term extent = enclosure.highs[nth] - enclosure.lows[nth];
    is_dense = is_dense && extent >= 1 && (is_whole || equal(extent, 1));
    is_whole = is_whole && equal(enclosure.lows[nth], 0) && equal(extent, enclosure.sizes[nth]);
    first = first + enclosure.lows[nth] * stride;
    length = length + (extent - 1) * stride;
    stride = stride * enclosure.sizes[nth];
  }
  const bool by_frame = place.frame == ir::Frame::Reshaped;
  const Term least = by_frame ? place.offset : place.flat;
  const Term end = least + (by_frame ? product(terms_, place.sizes) : terms_.literal(1));
  if (!possible(!(is_dense && least >= first && end <= first + length))) return;

  const std::vector<Term> at = coordinates_of(place.flat - enclosure.offset, enclosure.sizes);
  std::vector<Term> bounds;
  bounds.reserve(at.size());
  for (size_t nth = 0; nth < at.size(); ++nth)
    bounds.push_back(at[nth] >= enclosure.lows[nth] && at[nth] < enclosure.highs[nth]);
  require(Claim::Bounds, location, all_of(terms_, bounds),
          fmt::format("this view stays inside the tile of `{}` that it was made from",
                      kernel_[tile.view->buffer].name),
          &codes::kTileOutOfBounds);
}

}  // namespace croq::verifier
