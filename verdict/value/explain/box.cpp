#include "verdict/value/explain/box.h"

#include <fmt/core.h>

#include <algorithm>

#include "interp/tensor.h"
#include "support/text.h"

namespace croq::verdict {

Box Box::of_all(const std::vector<int64_t>& shape) {
  Box box{std::vector<int64_t>(shape.size()), shape};
  for (int64_t& last : box.high) --last;
  return box;
}

Box Box::around(const std::vector<int64_t>& elements, const std::vector<int64_t>& shape) {
  Box box{shape, std::vector<int64_t>(shape.size())};
  for (const int64_t element : elements) {
    const std::vector<int64_t> index = interp::index_of(element, shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      box.low[axis] = std::min(box.low[axis], index[axis]);
      box.high[axis] = std::max(box.high[axis], index[axis]);
    }
  }
  return box;
}

std::string Box::text(const std::string& tensor) const {
  std::vector<std::string> sides;
  sides.reserve(low.size());
  for (size_t axis = 0; axis < low.size(); ++axis)
    sides.push_back(range_text(low[axis], high[axis]));
  return sides.empty() ? tensor : fmt::format("{}[{}]", tensor, joined(sides));
}

Box Box::with(size_t axis, int64_t from, int64_t to) const {
  Box box = *this;
  box.low[axis] = from;
  box.high[axis] = to;
  return box;
}

std::string range_text(int64_t low, int64_t high) {
  return low == high ? std::to_string(low) : fmt::format("{}..{}", low, high);
}

}  // namespace croq::verdict
