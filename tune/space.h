#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace croq::tune {

constexpr size_t kMaxValuesPerMacro = 65536;

/// Values of macros, by name.
using Parameters = std::map<std::string, std::string>;

/// "BM=64 STAGES=3".
std::string describe(const Parameters& parameters);
/// "BM=64", "STAGES=3".
std::vector<std::string> to_overrides(const Parameters& parameters);

struct Axis {
  std::string name;
  /// Neighbours in the list are taken to behave alike.
  std::vector<std::string> values;
};

/// One index into each axis.
using Point = std::vector<int>;

/// Every combination of some macros' values.
struct Space {
  std::vector<Axis> axes;

  /// Saturates.
  int64_t size() const;
  Parameters at(const Point& point) const;
  /// None unless every axis has one of its values.
  std::optional<Point> find(const Parameters& parameters) const;
};

/// Each text is `NAME=` and a list of values, ranges `2..5`, stepped ranges `64..256+32` and
/// geometric ranges `16..128x2`. Ranges include both ends. Throws `UsageError`.
Space parse_space(const std::vector<std::string>& texts);

}  // namespace croq::tune
