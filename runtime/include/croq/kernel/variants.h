#pragma once

// The choice among tuned variants of a kernel. Generated code includes this after its target's
// headers.

#include <math.h>

namespace croq::kernel {

/// A variant, and the extents of the arguments that it was tuned for.
template <int Extents>
struct Variant {
  Body body;
  double extents[Extents];
};

/// Tries the variants from the nearest on, by the ratios of their extents to the call's. False if
/// the entry checks of each reject the call.
template <int Extents, int Count>
bool run_variant(const Variant<Extents> (&variants)[Count], const s64 (&extents)[Extents],
                 Call& call, const croq_value* arguments, croq_value* result) {
  double distances[Count];
  for (int nth = 0; nth < Count; ++nth) {
    distances[nth] = 1;
    for (int axis = 0; axis < Extents; ++axis) {
      const double ratio =
          static_cast<double>(max<s64>(extents[axis], 1)) / variants[nth].extents[axis];
      distances[nth] *= max(ratio, 1 / ratio);
    }
  }
  for (int tried = 0; tried < Count; ++tried) {
    int nearest = 0;
    for (int nth = 1; nth < Count; ++nth)
      nearest = distances[nth] < distances[nearest] ? nth : nearest;
    distances[nearest] = HUGE_VAL;
    const s64 before = call.effects();
    try {
      variants[nearest].body(call, arguments, result);
      return true;
    } catch (const Failure& failure) {
      if (failure.status != CROQ_REJECTED || call.effects() != before) throw;
    }
  }
  return false;
}

}  // namespace croq::kernel
