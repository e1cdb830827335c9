#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tune/space.h"

namespace croq::tune {

struct Observation {
  Point point;
  bool valid = true;
  /// 0 if it has not been timed.
  double milliseconds = 0;
};

struct Proposal {
  Point point;
  /// The observation that it is one step from, if it was chosen for that.
  std::optional<size_t> from;
};

/// Up to `count` points that have not been observed; fewer only when the space is used up. The
/// choice depends on the arguments alone.
std::vector<Proposal> propose(const Space& space, std::span<const Observation> observations,
                              size_t count, uint64_t seed);

}  // namespace croq::tune
