#pragma once

// CUDA's scalar intrinsics. The approximate ones are computed by the C library instead.

#include "language.h"
// The rest, in any order.
#include <cstdint>
#include <type_traits>

#include "../croq/bits.h"

// The C library declares these names for itself, but does not define them.
extern "C" {
CROQ_ANYWHERE float __expf(float x) noexcept { return expf(x); }
CROQ_ANYWHERE float __exp2f(float x) noexcept { return exp2f(x); }
CROQ_ANYWHERE float __exp10f(float x) noexcept { return powf(10, x); }
CROQ_ANYWHERE float __logf(float x) noexcept { return logf(x); }
CROQ_ANYWHERE float __log2f(float x) noexcept { return log2f(x); }
CROQ_ANYWHERE float __log10f(float x) noexcept { return log10f(x); }
CROQ_ANYWHERE float __sinf(float x) noexcept { return sinf(x); }
CROQ_ANYWHERE float __cosf(float x) noexcept { return cosf(x); }
CROQ_ANYWHERE float __tanf(float x) noexcept { return tanf(x); }
CROQ_ANYWHERE float __tanhf(float x) noexcept { return tanhf(x); }
CROQ_ANYWHERE float __powf(float x, float y) noexcept { return powf(x, y); }
CROQ_ANYWHERE void __sincosf(float x, float* sine, float* cosine) noexcept {
  *sine = sinf(x);
  *cosine = cosf(x);
}
CROQ_ANYWHERE double rsqrt(double x) noexcept { return 1 / sqrt(x); }
CROQ_ANYWHERE float rsqrtf(float x) noexcept { return static_cast<float>(1 / sqrt(double{x})); }
}

CROQ_ANYWHERE float rsqrt(float x) { return rsqrtf(x); }
CROQ_ANYWHERE float normcdff(float x) { return static_cast<float>(erfc(x * -M_SQRT1_2) / 2); }
CROQ_ANYWHERE float __frsqrt_rn(float x) { return rsqrtf(x); }
CROQ_ANYWHERE float __fsqrt_rn(float x) { return sqrtf(x); }
CROQ_ANYWHERE float __frcp_rn(float x) { return 1 / x; }
CROQ_ANYWHERE float __fadd_rn(float x, float y) { return x + y; }
CROQ_ANYWHERE float __fsub_rn(float x, float y) { return x - y; }
CROQ_ANYWHERE float __fmul_rn(float x, float y) { return x * y; }
CROQ_ANYWHERE float __fdiv_rn(float x, float y) { return x / y; }
CROQ_ANYWHERE float __fdividef(float x, float y) { return x / y; }
CROQ_ANYWHERE float fdividef(float x, float y) { return x / y; }
CROQ_ANYWHERE float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
CROQ_ANYWHERE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
CROQ_ANYWHERE double __dadd_rn(double x, double y) { return x + y; }
CROQ_ANYWHERE double __dmul_rn(double x, double y) { return x * y; }
CROQ_ANYWHERE double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

CROQ_ANYWHERE int __float2int_rn(float x) { return static_cast<int>(rintf(x)); }
CROQ_ANYWHERE int __float2int_rz(float x) { return static_cast<int>(x); }
CROQ_ANYWHERE int __float2int_rd(float x) { return static_cast<int>(floorf(x)); }
CROQ_ANYWHERE int __float2int_ru(float x) { return static_cast<int>(ceilf(x)); }
CROQ_ANYWHERE unsigned __float2uint_rn(float x) { return static_cast<unsigned>(rintf(x)); }
CROQ_ANYWHERE unsigned __float2uint_rz(float x) { return static_cast<unsigned>(x); }
CROQ_ANYWHERE float __int2float_rn(int x) { return static_cast<float>(x); }
CROQ_ANYWHERE float __uint2float_rn(unsigned x) { return static_cast<float>(x); }

CROQ_ANYWHERE unsigned __float_as_uint(float x) { return croq::bits_of(x); }
CROQ_ANYWHERE int __float_as_int(float x) { return static_cast<int>(croq::bits_of(x)); }
CROQ_ANYWHERE float __uint_as_float(unsigned x) { return croq::float_of(x); }
CROQ_ANYWHERE float __int_as_float(int x) { return croq::float_of(static_cast<unsigned>(x)); }
CROQ_ANYWHERE long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
CROQ_ANYWHERE double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

CROQ_ANYWHERE int __popc(unsigned x) { return __builtin_popcount(x); }
CROQ_ANYWHERE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
CROQ_ANYWHERE int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
CROQ_ANYWHERE int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
CROQ_ANYWHERE int __ffs(int x) { return __builtin_ffs(x); }
CROQ_ANYWHERE int __ffsll(long long x) { return __builtin_ffsll(x); }
CROQ_ANYWHERE int __mulhi(int x, int y) { return static_cast<int>(int64_t{x} * y >> 32); }
CROQ_ANYWHERE unsigned __umulhi(unsigned x, unsigned y) { return uint64_t{x} * y >> 32; }

CROQ_ANYWHERE unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (x >> bit & 1) << (31 - bit);
  return reversed;
}

CROQ_ANYWHERE unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> (selectors >> 4 * i & 7) * 8 & 0xFF) << 8 * i;
  return result;
}

// Not templates, so that they win over `std::min` and `std::max` where those are visible too.
#define CROQ_MIN_MAX(Result, Left, Right, least, greatest)                          \
  CROQ_ANYWHERE Result min(Left a, Right b) { return least(Result(a), Result(b)); } \
  CROQ_ANYWHERE Result max(Left a, Right b) { return greatest(Result(a), Result(b)); }
#define CROQ_LEAST(a, b) ((b) < (a) ? (b) : (a))
#define CROQ_GREATEST(a, b) ((a) < (b) ? (b) : (a))
#define CROQ_INTEGER_MIN_MAX(Signed, Unsigned)                          \
  CROQ_MIN_MAX(Signed, Signed, Signed, CROQ_LEAST, CROQ_GREATEST)       \
  CROQ_MIN_MAX(Unsigned, Unsigned, Unsigned, CROQ_LEAST, CROQ_GREATEST) \
  CROQ_MIN_MAX(Unsigned, Signed, Unsigned, CROQ_LEAST, CROQ_GREATEST)   \
  CROQ_MIN_MAX(Unsigned, Unsigned, Signed, CROQ_LEAST, CROQ_GREATEST)
CROQ_INTEGER_MIN_MAX(int32_t, uint32_t)
CROQ_INTEGER_MIN_MAX(int64_t, uint64_t)
CROQ_INTEGER_MIN_MAX(decltype(0LL), decltype(0ULL))
CROQ_MIN_MAX(float, float, float, fminf, fmaxf)
CROQ_MIN_MAX(double, double, double, fmin, fmax)
CROQ_MIN_MAX(double, float, double, fmin, fmax)
CROQ_MIN_MAX(double, double, float, fmin, fmax)
#undef CROQ_INTEGER_MIN_MAX
#undef CROQ_GREATEST
#undef CROQ_LEAST
#undef CROQ_MIN_MAX

template <typename T>
CROQ_ANYWHERE T __ldg(const T* address) {
  return *address;
}
