#pragma once

// Interval arithmetic, with which the host works out the tiles that a rank can touch.

#include "../kernel/scalar.h"

namespace croq::mpi {

using kernel::s64;

/// The values from `low` to `high`, or any value at all.
struct Span {
  /// Beyond every index, and small enough for sums and checked products.
  static constexpr s64 kFar = s64{1} << 60;

  s64 low = -kFar;
  s64 high = kFar;

  static Span any() { return {}; }
  static Span of(s64 value) { return between(value, value); }
  static Span between(s64 least, s64 most) {
    return least > -kFar && most < kFar && least < kFar && most > -kFar ? Span{least, most} : any();
  }
  bool known() const { return high != kFar; }
  /// As a value of a type that wraps outside these limits.
  Span within(s64 least, s64 most) const { return low >= least && high <= most ? *this : any(); }
};

inline Span hull(Span a, Span b) {
  return {kernel::min(a.low, b.low), kernel::max(a.high, b.high)};
}

/// For an operation whose extremes lie at the corners. `apply` gives `kFar` if it overflows.
template <typename Apply>
Span corners(Span a, Span b, Apply apply) {
  if (!a.known() || !b.known()) return Span::any();
  return hull(hull(Span::of(apply(a.low, b.low)), Span::of(apply(a.low, b.high))),
              hull(Span::of(apply(a.high, b.low)), Span::of(apply(a.high, b.high))));
}

inline Span add(Span a, Span b) { return corners(a, b, kernel::add<s64>); }
inline Span sub(Span a, Span b) { return corners(a, b, kernel::sub<s64>); }
inline Span min(Span a, Span b) { return corners(a, b, kernel::min<s64>); }
inline Span max(Span a, Span b) { return corners(a, b, kernel::max<s64>); }

inline Span mul(Span a, Span b) {
  return corners(a, b, [](s64 x, s64 y) {
    s64 product = 0;
    return __builtin_mul_overflow(x, y, &product) ? Span::kFar : product;
  });
}

inline Span div(Span a, Span b) {
  return b.low > 0 && b.high > 0 ? corners(a, b, kernel::div<s64>) : Span::any();
}

inline Span cdiv(Span a, Span b) {
  return a.low >= 0 && b.low > 0 && b.high > 0 ? corners(a, b, kernel::cdiv<s64>) : Span::any();
}

inline Span rem(Span a, Span b) {
  if (b.low <= 0 || b.high <= 0 || !b.known()) return Span::any();
  if (a.low >= 0 && b.low == b.high && a.low / b.low == a.high / b.low)
    return {a.low % b.low, a.high % b.low};
  return {a.low >= 0 ? 0 : 1 - b.high, b.high - 1};
}

/// The indices of a loop. If it never runs, its first index stands in.
inline Span counting(Span begin, Span end) {
  if (!begin.known() || !end.known()) return Span::any();
  return {begin.low, kernel::max(begin.low, end.high - 1)};
}

/// The part of `a` from the least `low` up to the greatest `high`, which may be nothing.
inline Span clipped(Span a, Span low, Span high) {
  return {kernel::max(a.low, low.low), kernel::min(a.high, high.high - 1)};
}

}  // namespace croq::mpi
