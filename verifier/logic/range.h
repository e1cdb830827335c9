#pragma once

#include <string>

namespace croq::verifier {

/// Holds every value of every integer type, and products of two of them up to `kUnbounded`.
__extension__ using Wide = __int128;

constexpr Wide kUnbounded = Wide{1} << 100;

Wide floor_div(Wide dividend, Wide divisor);
Wide floor_mod(Wide dividend, Wide divisor);
Wide gcd(Wide a, Wide b);
constexpr Wide magnitude(Wide value) { return value < 0 ? -value : value; }
/// The product, clamped to `kUnbounded` either way.
Wide saturating_product(Wide a, Wide b);
std::string to_string(Wide value);

/// A closed interval. An end at `kUnbounded` or its negation stands for no bound.
struct Range {
  Wide low = -kUnbounded;
  Wide high = kUnbounded;

  bool is_point() const { return low == high && magnitude(low) < kUnbounded; }
  bool within(const Range& outer) const { return outer.low <= low && high <= outer.high; }
  bool operator==(const Range&) const = default;
};

Range operator+(const Range& a, const Range& b);
Range operator*(const Range& a, const Range& b);
/// Floor division by a positive divisor.
Range operator/(const Range& dividend, const Range& divisor);
Range hull(const Range& a, const Range& b);

}  // namespace croq::verifier
