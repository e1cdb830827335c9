#pragma once

// The language's scalar types, under their own names.

#include <cstdint>

#include "narrow.h"
#include "platform.h"

namespace choreo {

using s8 = int8_t;
using s16 = int16_t;
using s32 = int32_t;
using s64 = int64_t;
using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;

using s2 = croq::NarrowInteger<2, true>;
using s4 = croq::NarrowInteger<4, true>;
using s6 = croq::NarrowInteger<6, true>;
using u1 = croq::NarrowInteger<1, false>;
using u2 = croq::NarrowInteger<2, false>;
using u4 = croq::NarrowInteger<4, false>;
using u6 = croq::NarrowInteger<6, false>;
using bin1 = u1;

using f64 = double;
using f32 = float;
using tf32 = croq::NarrowFloat<croq::formats::TF32, uint32_t>;
using f16 = ::__half;
using bf16 = ::__nv_bfloat16;
using f8_e4m3 = ::__nv_fp8_e4m3;
using f8_e5m2 = ::__nv_fp8_e5m2;
using f8_ue4m3 = croq::NarrowFloat<croq::formats::UE4M3, uint8_t>;
using f8_ue8m0 = croq::NarrowFloat<croq::formats::UE8M0, uint8_t>;
using f6_e2m3 = croq::NarrowFloat<croq::formats::E2M3, uint8_t>;
using f6_e3m2 = croq::NarrowFloat<croq::formats::E3M2, uint8_t>;
using f4_e2m1 = croq::NarrowFloat<croq::formats::E2M1, uint8_t>;

using half = f16;
using bfp16 = bf16;
using bfloat16 = bf16;
using f8 = f8_e4m3;
using tfloat32_t = tf32;
using float_e4m3_t = f8_e4m3;
using float_e5m2_t = f8_e5m2;
using float_e2m3_t = f6_e2m3;
using float_e3m2_t = f6_e3m2;
using float_e2m1_t = f4_e2m1;

template <typename T>
CROQ_ANYWHERE float to_f32(T value) {
  return static_cast<float>(value);
}

CROQ_ANYWHERE f16 f32_to_f16(float value) { return f16(value); }
CROQ_ANYWHERE bf16 f32_to_bf16(float value) { return bf16(value); }
CROQ_ANYWHERE float f16_to_f32(f16 value) { return to_f32(value); }
CROQ_ANYWHERE float bf16_to_f32(bf16 value) { return to_f32(value); }

namespace utils {

template <typename T>
CROQ_ANYWHERE T from_f32(float value) {
  return static_cast<T>(value);
}

template <typename T>
CROQ_ANYWHERE bool is_zero(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value == 0;
  } else {
    return to_f32(value) == 0;
  }
}

}  // namespace utils

#ifdef CROQ_NVIDIA_TYPES
// NVIDIA's 8-bit floats have no arithmetic of their own.
#define CROQ_FP8_OPERATOR(op)                                                              \
  CROQ_ANYWHERE float operator op(f8_e4m3 a, f8_e4m3 b) { return to_f32(a) op to_f32(b); } \
  CROQ_ANYWHERE float operator op(f8_e5m2 a, f8_e5m2 b) { return to_f32(a) op to_f32(b); }
CROQ_FP8_OPERATOR(+)
CROQ_FP8_OPERATOR(-)
CROQ_FP8_OPERATOR(*)
CROQ_FP8_OPERATOR(/)
#undef CROQ_FP8_OPERATOR
#endif

}  // namespace choreo

namespace croq {
using namespace choreo;
}  // namespace croq
