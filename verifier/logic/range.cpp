#include "verifier/logic/range.h"

#include <algorithm>
#include <cmath>

namespace croq::verifier {
namespace {

Wide saturate(Wide value) { return std::clamp(value, -kUnbounded, kUnbounded); }

}  // namespace

Wide floor_div(Wide dividend, Wide divisor) {
  const Wide quotient = dividend / divisor;
  return dividend % divisor != 0 && (dividend < 0) != (divisor < 0) ? quotient - 1 : quotient;
}

Wide floor_mod(Wide dividend, Wide divisor) {
  return dividend - floor_div(dividend, divisor) * divisor;
}

Wide gcd(Wide a, Wide b) { return b == 0 ? magnitude(a) : gcd(b, a % b); }

Wide saturating_product(Wide a, Wide b) {
  const double estimate = static_cast<double>(a) * static_cast<double>(b);
  if (std::abs(estimate) < 4 * static_cast<double>(kUnbounded)) return saturate(a * b);
  return estimate < 0 ? -kUnbounded : kUnbounded;
}

std::string to_string(Wide value) {
  if (value < 0) return "-" + to_string(-value);
  const char digit = static_cast<char>('0' + value % 10);
  return value < 10 ? std::string(1, digit) : to_string(value / 10) + digit;
}

Range operator+(const Range& a, const Range& b) {
  return {std::min(a.low, b.low) == -kUnbounded ? -kUnbounded : saturate(a.low + b.low),
          std::max(a.high, b.high) == kUnbounded ? kUnbounded : saturate(a.high + b.high)};
}

Range operator*(const Range& a, const Range& b) {
  const auto [low, high] =
      std::minmax({saturating_product(a.low, b.low), saturating_product(a.low, b.high),
                   saturating_product(a.high, b.low), saturating_product(a.high, b.high)});
  return {low, high};
}

Range operator/(const Range& dividend, const Range& divisor) {
  Range quotient;
  if (dividend.low > -kUnbounded) {
    const bool vanishes = dividend.low >= 0 && divisor.high == kUnbounded;
    quotient.low =
        vanishes ? 0 : floor_div(dividend.low, dividend.low < 0 ? divisor.low : divisor.high);
  }
  if (dividend.high < kUnbounded) {
    const bool vanishes = dividend.high < 0 && divisor.high == kUnbounded;
    quotient.high =
        vanishes ? -1 : floor_div(dividend.high, dividend.high < 0 ? divisor.high : divisor.low);
  }
  return quotient;
}

Range hull(const Range& a, const Range& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

}  // namespace croq::verifier
