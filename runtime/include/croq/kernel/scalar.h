#pragma once

// The scalar types and operations of generated code, on hosts and devices alike.

#include "../formats.h"
#include "../math.h"

namespace croq::kernel {

// Integers narrower than a byte are held in `s8` and `u8`.
using s8 = signed char;
using u8 = unsigned char;
using s16 = short;
using u16 = unsigned short;
using s64 = long long;
using u64 = unsigned long long;

template <typename Format, typename Code>
struct Narrow {
  Code bits;
};

using f4_e2m1 = Narrow<formats::E2M1, u8>;
using f6_e2m3 = Narrow<formats::E2M3, u8>;
using f6_e3m2 = Narrow<formats::E3M2, u8>;
using f8_e4m3 = Narrow<formats::E4M3, u8>;
using f8_e5m2 = Narrow<formats::E5M2, u8>;
using f8_ue4m3 = Narrow<formats::UE4M3, u8>;
using f8_ue8m0 = Narrow<formats::UE8M0, u8>;
using f16 = Narrow<formats::F16, u16>;
using bf16 = Narrow<formats::BF16, u16>;
using tf32 = Narrow<formats::TF32, unsigned>;

template <typename A, typename B>
constexpr bool kSame = false;
template <typename T>
constexpr bool kSame<T, T> = true;
template <typename T>
constexpr bool kNarrow = false;
template <typename Format, typename Code>
constexpr bool kNarrow<Narrow<Format, Code>> = true;
template <typename T>
constexpr bool kReal = kSame<T, float> || kSame<T, double>;

template <typename To, typename From>
CROQ_ANYWHERE To reinterpret(const From& value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  __builtin_memcpy(static_cast<void*>(&result), &value, sizeof result);
  return result;
}

template <typename Format, typename Code>
CROQ_ANYWHERE float widen(Narrow<Format, Code> value) {
  return Format::decode(value.bits);
}

template <typename Format, typename Code>
CROQ_ANYWHERE void narrow(float value, Narrow<Format, Code>& result) {
  result.bits = static_cast<Code>(Format::encode(value));
}

// The same conversions, as single instructions.
#ifdef __CUDA_ARCH__
CROQ_ANYWHERE float widen(f16 value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
}
CROQ_ANYWHERE float widen(bf16 value) { return float_of(static_cast<unsigned>(value.bits) << 16); }
CROQ_ANYWHERE void narrow(float value, f16& result) {
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
}
CROQ_ANYWHERE void narrow(float value, bf16& result) {
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
}
#if __CUDA_ARCH__ >= 890
CROQ_ANYWHERE float widen(f8_e4m3 value) {
  unsigned pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(static_cast<u16>(value.bits)));
  return widen(f16{static_cast<u16>(pair)});
}
CROQ_ANYWHERE float widen(f8_e5m2 value) { return widen(f16{static_cast<u16>(value.bits << 8)}); }
CROQ_ANYWHERE void narrow(float value, f8_e4m3& result) {
  u16 pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
  result.bits = static_cast<u8>(pair);
}
CROQ_ANYWHERE void narrow(float value, f8_e5m2& result) {
  u16 pair;
  asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
  result.bits = static_cast<u8>(pair);
}
#endif
#endif

/// Toward zero, saturating at the ends of a 32- or 64-bit type; zero for a NaN.
template <typename To, typename Real>
CROQ_ANYWHERE To truncate(Real value) {
  constexpr bool kSigned = static_cast<To>(-1) < 0;
  constexpr To kHighest = static_cast<To>(~0ULL >> (64 - 8 * sizeof(To) + kSigned));
#ifdef __CUDA_ARCH__
  if constexpr (kSame<To, int> && kSame<Real, float>) return __float2int_rz(value);
#endif
  if (value >= static_cast<Real>(kHighest)) return kHighest;
  if (value <= static_cast<Real>(static_cast<To>(~kHighest))) return static_cast<To>(~kHighest);
  return value == value ? static_cast<To>(value) : 0;  // NOLINT(misc-redundant-expression)
}

template <typename To, typename From>
CROQ_ANYWHERE To cast(From value) {
  if constexpr (kSame<To, From>) {
    return value;
  } else if constexpr (kNarrow<From>) {
    return cast<To>(widen(value));
  } else if constexpr (kNarrow<To>) {
    To result;
    narrow(static_cast<float>(value), result);
    return result;
  } else if constexpr (!kReal<From> || kReal<To> || kSame<To, bool>) {
    return static_cast<To>(value);
  } else if constexpr (sizeof(To) >= sizeof(int)) {
    return truncate<To>(value);
  } else if constexpr (static_cast<To>(-1) < 0) {
    return static_cast<To>(truncate<int>(value));
  } else {
    return static_cast<To>(truncate<unsigned>(value));
  }
}

/// Keeps the low bits of an `s8` or a `u8`, extended by its sign if it has one.
template <int Bits, typename T>
CROQ_ANYWHERE T wrap(T value) {
  return static_cast<T>(static_cast<T>(static_cast<u8>(value) << (8 - Bits)) >> (8 - Bits));
}

// A `float` holds more than twice the digits, so rounding twice gives what rounding once would.
#define CROQ_NARROW_OPERATOR(op)                                                   \
  template <typename Format, typename Code>                                        \
  CROQ_ANYWHERE auto operator op(Narrow<Format, Code> a, Narrow<Format, Code> b) { \
    if constexpr (kSame<decltype(widen(a) op widen(b)), bool>) {                   \
      return widen(a) op widen(b);                                                 \
    } else {                                                                       \
      return cast<Narrow<Format, Code>>(widen(a) op widen(b));                     \
    }                                                                              \
  }
CROQ_NARROW_OPERATOR(+)
CROQ_NARROW_OPERATOR(-)
CROQ_NARROW_OPERATOR(*)
CROQ_NARROW_OPERATOR(/)
CROQ_NARROW_OPERATOR(==)
CROQ_NARROW_OPERATOR(!=)
CROQ_NARROW_OPERATOR(<)
CROQ_NARROW_OPERATOR(<=)
CROQ_NARROW_OPERATOR(>)
CROQ_NARROW_OPERATOR(>=)
#undef CROQ_NARROW_OPERATOR

// The same bits, without the conversions, which are slow.
#ifdef __CUDA_ARCH__
#define CROQ_HALF_OPERATOR(op, instruction)                                           \
  CROQ_ANYWHERE f16 operator op(f16 a, f16 b) {                                       \
    asm(instruction ".rn.f16 %0, %1, %2;" : "=h"(a.bits) : "h"(a.bits), "h"(b.bits)); \
    return a;                                                                         \
  }
CROQ_HALF_OPERATOR(+, "add")
CROQ_HALF_OPERATOR(-, "sub")
CROQ_HALF_OPERATOR(*, "mul")
#undef CROQ_HALF_OPERATOR
#endif

// Conversions of small integers, which avoid the slow instruction for all of them.

/// For one from -512 to 511. From 1024 up, the codes of `f16` count in ones.
CROQ_ANYWHERE f16 small_to_f16(int value) {
  constexpr u16 kMiddle = 0x6600;
  return f16{static_cast<u16>(kMiddle + value)} - f16{kMiddle};
}

/// For one from -2^22 to below 2^22, likewise.
CROQ_ANYWHERE float small_to_f32(int value) {
  constexpr unsigned kMiddle = 0x4B400000;
  return float_of(kMiddle + value) - float_of(kMiddle);
}

// Integer arithmetic that may wrap.

template <typename T>
CROQ_ANYWHERE T add(T a, T b) {
  return static_cast<T>(static_cast<u64>(a) + static_cast<u64>(b));
}
template <typename T>
CROQ_ANYWHERE T sub(T a, T b) {
  return static_cast<T>(static_cast<u64>(a) - static_cast<u64>(b));
}
template <typename T>
CROQ_ANYWHERE T mul(T a, T b) {
  return static_cast<T>(static_cast<u64>(a) * static_cast<u64>(b));
}
/// Dividing the least integer by it would overflow.
template <typename T>
CROQ_ANYWHERE bool is_minus_one(T value) {
  constexpr bool kSigned = static_cast<T>(-1) < T{};
  return kSigned && value == static_cast<T>(-1);
}
template <typename T>
CROQ_ANYWHERE T div(T a, T b) {
  return is_minus_one(b) ? sub<T>(0, a) : a / b;
}

template <typename T>
CROQ_ANYWHERE T rem(T a, T b) {
  if constexpr (kNarrow<T>) {
    return cast<T>(::fmodf(widen(a), widen(b)));
  } else if constexpr (kReal<T>) {
    return static_cast<T>(::fmod(static_cast<double>(a), static_cast<double>(b)));
  } else {
    return is_minus_one(b) ? 0 : a % b;
  }
}

/// `(a + b - 1) / b`, with no overflow in the sum.
template <typename T>
CROQ_ANYWHERE T cdiv(T a, T b) {
  if (a > 0 && b > 0) return (a - 1) / b + 1;
  if constexpr (sizeof(T) < sizeof(s64)) {
    return static_cast<T>((s64{a} + b - 1) / b);
  } else {
    return static_cast<T>(__extension__(static_cast<__int128>(a) + b - 1) / b);
  }
}

template <typename T>
CROQ_ANYWHERE T shift_left(T value, T count) {
  if (static_cast<u64>(count) >= 8 * sizeof(T)) return 0;
  return static_cast<T>(static_cast<u64>(value) << count);
}
template <typename T>
CROQ_ANYWHERE T shift_right(T value, T count) {
  if (static_cast<u64>(count) >= 8 * sizeof(T)) return value >> (8 * sizeof(T) - 1) >> 1;
  return value >> count;
}

template <typename T>
CROQ_ANYWHERE T pop_count(T value) {
  const u64 bits = sizeof(T) < sizeof(u64) ? static_cast<unsigned>(value) : static_cast<u64>(value);
#if defined(__CUDA_ARCH__) && !defined(__CUDA__)
  return sizeof(T) < sizeof(u64) ? __popc(static_cast<unsigned>(bits)) : __popcll(bits);
#else
  return __builtin_popcountll(bits);
#endif
}

template <typename T>
CROQ_ANYWHERE T mul_high(T a, T b) {
  if constexpr (sizeof(T) < sizeof(u64)) {
    return static_cast<T>(u64{a} * b >> 32);
  } else {
    return static_cast<T>(__extension__(static_cast<unsigned __int128>(a) * b) >> 64);
  }
}

template <typename T>
CROQ_ANYWHERE T min(T a, T b) {
  if constexpr (kNarrow<T>) return cast<T>(::fminf(widen(a), widen(b)));
  if constexpr (kSame<T, float>) return ::fminf(a, b);
  if constexpr (kSame<T, double>) return ::fmin(a, b);
  return b < a ? b : a;
}
template <typename T>
CROQ_ANYWHERE T max(T a, T b) {
  if constexpr (kNarrow<T>) return cast<T>(::fmaxf(widen(a), widen(b)));
  if constexpr (kSame<T, float>) return ::fmaxf(a, b);
  if constexpr (kSame<T, double>) return ::fmax(a, b);
  return a < b ? b : a;
}

CROQ_ANYWHERE float fma(float a, float b, float c) { return ::fmaf(a, b, c); }
CROQ_ANYWHERE double fma(double a, double b, double c) { return ::fma(a, b, c); }
template <typename Format, typename Code>
CROQ_ANYWHERE Narrow<Format, Code> fma(Narrow<Format, Code> a, Narrow<Format, Code> b,
                                       Narrow<Format, Code> c) {
  const double sum = fma(double{widen(a)}, double{widen(b)}, double{widen(c)});
  return cast<Narrow<Format, Code>>(formats::round_to_odd(sum));
}

CROQ_ANYWHERE float infinity() { return float_of(0x7F800000U); }
CROQ_ANYWHERE float nan() { return float_of(0x7FFFFFFFU); }

}  // namespace croq::kernel
