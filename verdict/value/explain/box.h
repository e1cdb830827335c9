#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace croq::verdict {

/// The indices of a tensor from `low` to `high`, both included.
struct Box {
  static Box of_all(const std::vector<int64_t>& shape);
  /// The least that holds these row-major elements.
  static Box around(const std::vector<int64_t>& elements, const std::vector<int64_t>& shape);

  /// "c[64..127, 3]".
  std::string text(const std::string& tensor) const;
  /// The same but along one axis.
  Box with(size_t axis, int64_t from, int64_t to) const;

  std::vector<int64_t> low;
  std::vector<int64_t> high;
};

/// "3", or "3..7".
std::string range_text(int64_t low, int64_t high);

}  // namespace croq::verdict
