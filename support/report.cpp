#include "support/report.h"

#include <algorithm>

namespace croq {

std::string_view name_of(Property property) {
  switch (property) {
    case Property::Bounds: return "bounds";
    case Property::Divisibility: return "divisibility";
    case Property::Barrier: return "barrier";
    case Property::Deadlock: return "deadlock";
    case Property::Race: return "race";
    case Property::Uninit: return "uninit";
  }
  return {};
}

std::string_view name_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::Unknown: return "unknown";
    case Verdict::Proved: return "proved";
    case Verdict::Tested: return "tested";
    case Verdict::Failed: return "failed";
  }
  return {};
}

std::optional<Property> property_of(FindingClass finding_class) {
  switch (finding_class) {
    case FindingClass::Race: return Property::Race;
    case FindingClass::Deadlock: return Property::Deadlock;
    case FindingClass::Barrier: return Property::Barrier;
    case FindingClass::Bounds:
    case FindingClass::Overflow:
    case FindingClass::Assert: return Property::Bounds;
    case FindingClass::Divisibility: return Property::Divisibility;
    case FindingClass::Uninit: return Property::Uninit;
    case FindingClass::Hardware:
    case FindingClass::Language:
    case FindingClass::Unsupported:
    case FindingClass::Portability:
    case FindingClass::Mismatch:
    case FindingClass::Performance: return std::nullopt;
  }
  return std::nullopt;
}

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
