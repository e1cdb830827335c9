#pragma once

// C++ types for the element types that the platform lacks. Each has the interpreter's encoding.

#include <cstdint>
#include <type_traits>

#include "formats.h"

namespace croq {

/// A float in one of `croq::formats`. It converts to `float` wherever a number is needed.
template <typename Format, typename Code>
struct NarrowFloat {
  /// The encoding, under the name that CUDA's types give it.
  Code __x;

  NarrowFloat() = default;
  CROQ_ANYWHERE NarrowFloat(float value) : __x(static_cast<Code>(Format::encode(value))) {}
  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  CROQ_ANYWHERE NarrowFloat(Number value)
      : NarrowFloat(formats::round_to_odd(static_cast<double>(value))) {}
  template <typename OtherFormat, typename OtherCode>
  CROQ_ANYWHERE explicit NarrowFloat(NarrowFloat<OtherFormat, OtherCode> other)
      : NarrowFloat(static_cast<float>(other)) {}

  static CROQ_ANYWHERE NarrowFloat bitcast(Code code) {
    NarrowFloat value;
    value.__x = code;
    return value;
  }
  CROQ_ANYWHERE Code raw() const { return __x; }
  CROQ_ANYWHERE operator float() const { return Format::decode(__x); }
};

/// As in CUDA and Choreo, two 8-bit floats give a `float`, and two of another narrow type that
/// type.
template <typename Format, typename Code>
using NarrowResult = std::conditional_t<Format::kSignBit == 7, float, NarrowFloat<Format, Code>>;

// Operands of different types are converted to `float`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CROQ_NARROW_OPERATOR(op)                                                        \
  template <typename Format, typename Code>                                             \
  CROQ_ANYWHERE NarrowResult<Format, Code> operator op(NarrowFloat<Format, Code> a,     \
                                                       NarrowFloat<Format, Code> b) {   \
    return static_cast<float>(a) op static_cast<float>(b);                              \
  }                                                                                     \
  template <typename Format, typename Code, typename Number>                            \
  CROQ_ANYWHERE NarrowFloat<Format, Code>& operator op##=(NarrowFloat<Format, Code>& a, \
                                                          Number b) {                   \
    return a = a op NarrowFloat<Format, Code>(b);                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)
CROQ_NARROW_OPERATOR(+)
CROQ_NARROW_OPERATOR(-)
CROQ_NARROW_OPERATOR(*)
CROQ_NARROW_OPERATOR(/)
#undef CROQ_NARROW_OPERATOR

template <typename Format>
CROQ_ANYWHERE NarrowFloat<Format, uint16_t> operator-(NarrowFloat<Format, uint16_t> a) {
  return -static_cast<float>(a);
}

/// An integer in the low bits of a byte. It wraps, and converts to `int`.
template <int Bits, bool Signed>
struct NarrowInteger {
  uint8_t storage;

  NarrowInteger() = default;
  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  CROQ_ANYWHERE NarrowInteger(Number value)
      : storage(static_cast<uint8_t>(static_cast<long long>(value) & ((1 << Bits) - 1))) {}

  CROQ_ANYWHERE operator int() const {
    const int value = storage & ((1 << Bits) - 1);
    return Signed && value >> (Bits - 1) != 0 ? value - (1 << Bits) : value;
  }
};

}  // namespace croq
