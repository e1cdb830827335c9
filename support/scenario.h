#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace croq {

/// One chosen element of an integer input.
struct DataPoint {
  std::string parameter;
  std::vector<int64_t> index;
  int64_t value = 0;

  bool operator==(const DataPoint&) const = default;
};

/// The half-open range that every element of an integer input is drawn from.
struct DataRange {
  int64_t low = 0;
  int64_t high = 0;

  bool operator==(const DataRange&) const = default;
};

/// Everything that fixes one run of a kernel. What it leaves open is drawn from the seed.
struct Scenario {
  std::map<std::string, int64_t> shape;
  /// Scalar parameters, as written after `--arg NAME=`.
  std::map<std::string, std::string> scalars;
  std::map<std::string, DataRange> ranges;
  std::vector<DataPoint> data;
  /// When not empty, only these blocks of each launch run. A block is its index along each grid
  /// axis; a launch whose grid has no such block runs none for it.
  std::vector<std::vector<int64_t>> blocks;
  /// Fixes the inputs and the schedule.
  uint64_t seed = 0;

  bool operator==(const Scenario&) const = default;
};

/// "K=64 M=128", then the scalars; empty if there are none.
std::string describe_shape(const Scenario& scenario);
/// "ids[0,3]=7".
std::string describe(const DataPoint& point);
/// The options that give this scenario, a word each.
std::vector<std::string> to_arguments(const Scenario& scenario);

}  // namespace croq
