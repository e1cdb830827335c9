#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace croq {

/// Where in a tensor some elements lie. The tensor is seen as a matrix with its last axis across,
/// and cut into at most `kMaxSide` cells each way.
struct HeatMap {
  static constexpr int64_t kMaxSide = 128;

  HeatMap(std::string name, std::vector<int64_t> extents);
  /// Counts the element of this row-major number.
  void add(int64_t element);

  std::string tensor;
  std::vector<int64_t> shape;
  /// The cells, and the elements that one spans.
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t cell_height = 1;
  int64_t cell_width = 1;
  /// By cell, row by row.
  std::vector<int64_t> counts;
};

}  // namespace croq
