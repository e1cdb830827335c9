#pragma once

#include <vector>

#include "verifier/trace/flow.h"

namespace croq::verifier {

/// The constants at which a kernel's behaviour may change. Random inputs seldom meet them.
struct Thresholds {
  Thresholds(const ir::Kernel& kernel, const Flow& flow);

  /// What it compares data with, directly or as the first value of a running maximum or the like.
  std::vector<double> values;
  /// The fixed extents of its buffers, and what it compares counters with; ascending.
  std::vector<int64_t> sizes;
};

/// This value and those just above and below it, as far as the type has them.
std::vector<double> values_around(double value, ir::Type type);

}  // namespace croq::verifier
