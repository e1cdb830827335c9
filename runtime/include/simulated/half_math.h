#pragma once

// The intrinsics that CUDA has for both of its 16-bit floats, and for pairs of them.

#include "language.h"
// The rest, in any order.
#include "../croq/narrow.h"
#include "vectors.h"

namespace croq {

template <typename Format>
using Half = NarrowFloat<Format, uint16_t>;

template <typename Format>
struct alignas(4) HalfPair {
  Half<Format> x, y;
};

}  // namespace croq

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CROQ_HALF_UNARY(one, two, value)                               \
  template <typename Format>                                           \
  CROQ_ANYWHERE croq::Half<Format> one(croq::Half<Format> operand) {   \
    const float a = operand;                                           \
    return value;                                                      \
  }                                                                    \
  template <typename Format>                                           \
  CROQ_ANYWHERE croq::HalfPair<Format> two(croq::HalfPair<Format> a) { \
    return {one(a.x), one(a.y)};                                       \
  }
#define CROQ_HALF_BINARY(name, value)                                                 \
  template <typename Format>                                                          \
  CROQ_ANYWHERE croq::Half<Format> name(croq::Half<Format> a, croq::Half<Format> b) { \
    return value;                                                                     \
  }                                                                                   \
  template <typename Format>                                                          \
  CROQ_ANYWHERE croq::HalfPair<Format> name##2(croq::HalfPair<Format> a,              \
                                               croq::HalfPair<Format> b) {            \
    return {name(a.x, b.x), name(a.y, b.y)};                                          \
  }
#define CROQ_HALF_OPERATOR(name, op)                                               \
  CROQ_HALF_BINARY(name, a op b)                                                   \
  template <typename Format>                                                       \
  CROQ_ANYWHERE croq::HalfPair<Format> operator op(croq::HalfPair<Format> a,       \
                                                   croq::HalfPair<Format> b) {     \
    return name##2(a, b);                                                          \
  }                                                                                \
  template <typename Format>                                                       \
  CROQ_ANYWHERE croq::HalfPair<Format>& operator op##=(croq::HalfPair<Format>& a,  \
                                                       croq::HalfPair<Format> b) { \
    return a = name##2(a, b);                                                      \
  }
#define CROQ_HALF_COMPARISON(name, value)                               \
  template <typename Format>                                            \
  CROQ_ANYWHERE bool name(croq::Half<Format> a, croq::Half<Format> b) { \
    return value;                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)

CROQ_HALF_UNARY(__hneg, __hneg2, -a)
CROQ_HALF_UNARY(__habs, __habs2, fabsf(a))
CROQ_HALF_UNARY(hceil, h2ceil, ceilf(a))
CROQ_HALF_UNARY(hcos, h2cos, cosf(a))
CROQ_HALF_UNARY(hexp, h2exp, expf(a))
CROQ_HALF_UNARY(hexp2, h2exp2, exp2f(a))
CROQ_HALF_UNARY(hfloor, h2floor, floorf(a))
CROQ_HALF_UNARY(hlog, h2log, logf(a))
CROQ_HALF_UNARY(hlog2, h2log2, log2f(a))
CROQ_HALF_UNARY(hrcp, h2rcp, 1 / a)
CROQ_HALF_UNARY(hrint, h2rint, rintf(a))
CROQ_HALF_UNARY(hrsqrt, h2rsqrt, 1 / sqrtf(a))
CROQ_HALF_UNARY(hsin, h2sin, sinf(a))
CROQ_HALF_UNARY(hsqrt, h2sqrt, sqrtf(a))
CROQ_HALF_UNARY(htanh, h2tanh, tanhf(a))
CROQ_HALF_UNARY(htrunc, h2trunc, truncf(a))
CROQ_HALF_OPERATOR(__hadd, +)
CROQ_HALF_OPERATOR(__hsub, -)
CROQ_HALF_OPERATOR(__hmul, *)
CROQ_HALF_OPERATOR(__hdiv, /)
CROQ_HALF_BINARY(__hmax, fmaxf(a, b))
CROQ_HALF_BINARY(__hmin, fminf(a, b))
CROQ_HALF_COMPARISON(__heq, a == b)
CROQ_HALF_COMPARISON(__hne, a<b || a> b)
CROQ_HALF_COMPARISON(__hlt, a < b)
CROQ_HALF_COMPARISON(__hle, a <= b)
CROQ_HALF_COMPARISON(__hgt, a > b)
CROQ_HALF_COMPARISON(__hge, a >= b)
#undef CROQ_HALF_UNARY
#undef CROQ_HALF_BINARY
#undef CROQ_HALF_OPERATOR
#undef CROQ_HALF_COMPARISON

template <typename Format>
CROQ_ANYWHERE bool __hisnan(croq::Half<Format> a) {
  return __builtin_isnan(static_cast<float>(a));
}

template <typename Format>
CROQ_ANYWHERE int __hisinf(croq::Half<Format> a) {
  return a == INFINITY ? 1 : a == -INFINITY ? -1 : 0;
}

template <typename Format>
CROQ_ANYWHERE croq::Half<Format> __hfma(croq::Half<Format> a, croq::Half<Format> b,
                                        croq::Half<Format> c) {
  return static_cast<double>(a) * static_cast<double>(b) + static_cast<double>(c);
}

template <typename Format>
CROQ_ANYWHERE croq::HalfPair<Format> __hfma2(croq::HalfPair<Format> a, croq::HalfPair<Format> b,
                                             croq::HalfPair<Format> c) {
  return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}

template <typename Format>
CROQ_ANYWHERE float __low2float(croq::HalfPair<Format> pair) {
  return pair.x;
}

template <typename Format>
CROQ_ANYWHERE float __high2float(croq::HalfPair<Format> pair) {
  return pair.y;
}

/// The conversions whose names hold the type's: `half` or `bfloat16`.
#define CROQ_HALF_CONVERSIONS(name, One, Two)                                                    \
  CROQ_ANYWHERE One __float2##name(float value) { return value; }                                \
  CROQ_ANYWHERE One __float2##name##_rn(float value) { return value; }                           \
  CROQ_ANYWHERE One __double2##name(double value) { return value; }                              \
  CROQ_ANYWHERE One __int2##name##_rn(int value) { return value; }                               \
  CROQ_ANYWHERE One __uint2##name##_rn(unsigned value) { return value; }                         \
  CROQ_ANYWHERE float __##name##2float(One value) { return value; }                              \
  CROQ_ANYWHERE int __##name##2int_rn(One value) { return static_cast<int>(rintf(value)); }      \
  CROQ_ANYWHERE int __##name##2int_rz(One value) { return static_cast<int>(value); }             \
  CROQ_ANYWHERE unsigned short __##name##_as_ushort(One value) { return value.raw(); }           \
  CROQ_ANYWHERE short __##name##_as_short(One value) { return static_cast<short>(value.raw()); } \
  CROQ_ANYWHERE One __ushort_as_##name(unsigned short bits) { return One::bitcast(bits); }       \
  CROQ_ANYWHERE One __short_as_##name(short bits) { return One::bitcast(bits); }                 \
  CROQ_ANYWHERE Two make_##name##2(One low, One high) { return {low, high}; }                    \
  CROQ_ANYWHERE Two __halves2##name##2(One low, One high) { return {low, high}; }                \
  CROQ_ANYWHERE Two __##name##2##name##2(One value) { return {value, value}; }                   \
  CROQ_ANYWHERE Two __float2##name##2_rn(float value) { return {value, value}; }                 \
  CROQ_ANYWHERE Two __floats2##name##2_rn(float low, float high) { return {low, high}; }         \
  CROQ_ANYWHERE Two __float22##name##2_rn(float2 pair) { return {pair.x, pair.y}; }              \
  CROQ_ANYWHERE float2 __##name##22float2(Two pair) { return {pair.x, pair.y}; }                 \
  CROQ_ANYWHERE One __low2##name(Two pair) { return pair.x; }                                    \
  CROQ_ANYWHERE One __high2##name(Two pair) { return pair.y; }
