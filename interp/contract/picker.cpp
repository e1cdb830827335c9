#include "interp/contract/picker.h"

#include <algorithm>
#include <cmath>

#include "numerics/convert.h"

namespace croq::interp {
namespace {

/// An end beyond this comes from the type, and not from the contract.
constexpr long double kOpenInteger = 0x1p30L;
constexpr long double kOpenReal = 0x1p15L;

}  // namespace

Picker::Picker(ir::Type type, uint64_t key, Spread spread, int64_t usual_size,
               std::span<const long double> literals)
    : type_(type), random_(key), spread_(spread), usual_size_(usual_size), literals_(literals) {}

Interval Picker::ordinary_part(const Interval& allowed) const {
  Interval part = allowed;
  const auto usual = static_cast<long double>(usual_size_);
  if (allowed.low < -kOpenInteger)
    part.low = std::max(allowed.low, allowed.high > 0 ? 0 : allowed.high - usual);
  if (allowed.high > kOpenInteger)
    part.high = std::min(allowed.high, part.low <= usual ? usual : part.low + usual);
  return part;
}

long double Picker::any_in(const Interval& part) {
  return part.low + std::floor(random_.fraction() * (part.high - part.low + 1));
}

long double Picker::first_integer(const Interval& part, int64_t element) {
  if (spread_ == Spread::Identity && part.has(element)) return element;
  if (spread_ == Spread::Lowest || spread_ == Spread::Identity) return part.low;
  if (spread_ == Spread::Highest) return part.high;
  // The first number may be the only one, and a length near 0 would leave no work.
  if (spread_ == Spread::Even)
    return any_in({element == 0 ? std::ceil((part.low + part.high) / 2) : part.low, part.high});
  const uint64_t kind = random_.below(spread_ == Spread::Extremes ? 6 : 16);
  if (kind < 2) return part.high;
  if (kind < 4) return kind == 2 ? part.low : std::min(part.low + 1, part.high);
  if (kind == 4) return spread_ == Spread::Extremes ? part.low : any_in(part);
  return kind < 7 && previous_ && part.has(*previous_) ? *previous_ : any_in(part);
}

long double Picker::later_integer(const Interval& allowed, const Interval& part, int tries) {
  const long double any = any_in(part);
  const long double literal = literals_.empty() ? 0 : literals_[random_.below(literals_.size())];
  const int round = tries / 8;
  switch (tries % 8) {
    case 1:
    case 2: return literal >= 2 ? std::floor(any / literal) * literal + (round < 4 ? 0 : 1) : any;
    case 3: return literal + (round < 2 ? 0 : random_.below(3) - 1.0L);
    case 4: return std::min(part.high + round, allowed.high);
    case 5: return part.low + round;
    case 6: return std::ldexp(1.0L, std::ilogb(std::max(any, 1.0L)));
    default: return any;
  }
}

long double Picker::real(const Interval& allowed, long double drawn) {
  const bool has_low = allowed.low > -kOpenReal;
  const bool has_high = allowed.high < kOpenReal;
  const long double width = allowed.high - allowed.low;
  long double value = allowed.low + random_.fraction() * width;
  // A small constant, such as an epsilon, is a likely use of a range that begins at zero.
  if (spread_ == Spread::Lowest) value = allowed.low + std::ldexp(value - allowed.low, -12);
  const long double distance = (0.5 + random_.fraction()) * (std::fabs(drawn) + 0x1p-6L);
  if (has_low && !has_high) value = std::min(allowed.low + distance, allowed.high);
  if (has_high && !has_low) value = std::max(allowed.high - distance, allowed.low);
  if (!has_low && !has_high) value = 4 * random_.fraction() - 2;
  return numerics::round_to(type_, static_cast<double>(value));
}

long double Picker::propose(const Interval& allowed, int64_t element, long double drawn,
                            int tries) {
  const bool keeps = ir::is_float(type_) || spread_ == Spread::Unchanged;
  if (tries == 0 && keeps && allowed.has(drawn)) return drawn;
  if (ir::is_float(type_)) {
    if (tries % 4 != 3 || literals_.empty()) return real(allowed, drawn);
    return numerics::round_to(type_,
                              static_cast<double>(literals_[random_.below(literals_.size())]));
  }
  const Interval part = ordinary_part(allowed);
  return previous_.emplace(tries == 0 ? first_integer(part, element)
                                      : later_integer(allowed, part, tries));
}

}  // namespace croq::interp
