#include "support/heat_map.h"

#include <algorithm>

namespace croq {

HeatMap::HeatMap(std::string name, std::vector<int64_t> extents)
    : tensor(std::move(name)), shape(std::move(extents)) {
  const auto divided_up = [](int64_t whole, int64_t part) {
    return std::max<int64_t>((whole + part - 1) / part, 1);
  };
  if (shape.empty()) shape = {1};
  int64_t height = 1;
  for (size_t axis = 0; axis + 1 < shape.size(); ++axis) height *= shape[axis];
  cell_height = divided_up(height, kMaxSide);
  cell_width = divided_up(shape.back(), kMaxSide);
  rows = divided_up(height, cell_height);
  columns = divided_up(shape.back(), cell_width);
  counts.resize(rows * columns);
}

void HeatMap::add(int64_t element) {
  ++counts[element / shape.back() / cell_height * columns + element % shape.back() / cell_width];
}

}  // namespace croq
