#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace croq::interp {

/// Some of the elements of one array.
struct ElementSet {
  ElementSet() = default;
  /// With none of them.
  ElementSet(std::string array, std::vector<int64_t> extents);

  int64_t size() const { return std::ssize(has); }
  int64_t count() const;
  ElementSet complement() const;
  ElementSet without(const ElementSet& other) const;
  /// Whether they are all those in one range along each axis.
  bool is_box() const;
  /// "c[128:256, :] and c[384:512, :]", with a count of the rest if there are many such parts.
  std::string describe() const;

  std::string name;
  std::vector<int64_t> shape;
  /// Row-major.
  std::vector<bool> has;
};

}  // namespace croq::interp
