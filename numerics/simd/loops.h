#pragma once

// The body of each version of the loops. The includer's compiler flags choose the vector width.
// Nothing here has external linkage, or uses an inline function that has: the linker could
// otherwise pick a copy with wide instructions for callers on any processor.
//
// The exact product gives each lane one output. A step's terms are scaled by `2^(F - E)` and
// truncated to 32-bit integers. Products of these formats are exact in `float` unless they are too
// small to count; each is below `2^(F + 2)`, so the at most 16 at F = 25 add up without overflow.
// Lanes whose `E` is extreme, or that meet an infinity or a NaN, go to `exact_dot` instead.

#include <utility>

#include "numerics/simd/kernels.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace croq::numerics::simd {
namespace {

#if defined(__AVX512F__)
constexpr size_t kLanes = 16;
#elif defined(__AVX2__)
constexpr size_t kLanes = 8;
#else
constexpr size_t kLanes = 4;
#endif

using Floats [[gnu::vector_size(4 * kLanes)]] = float;
using Ints [[gnu::vector_size(4 * kLanes)]] = int32_t;
using Words [[gnu::vector_size(4 * kLanes)]] = uint32_t;
using Halves [[gnu::vector_size(2 * kLanes)]] = uint16_t;

/// Exponents that stand for zero, and for an infinity or a NaN. Their sum is still extreme.
constexpr int kZero = -1000;
constexpr int kSpecial = 4000;
constexpr int kExtreme = 100;

template <typename Vector>
Vector load(const void* from) {
  Vector vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <typename Vector>
void store(void* to, Vector vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

template <typename To, typename From>
To bits_as(From from) {
  return __builtin_bit_cast(To, from);
}

inline Ints splat(int32_t value) { return value - Ints{}; }
inline Floats splat(float value) { return value - Floats{}; }
inline Ints larger(Ints left, Ints right) { return left > right ? left : right; }
inline Floats power_of_two(Ints exponent) { return bits_as<Floats>((exponent + 127) << 23); }
inline Words truncated(Floats values) {
  return bits_as<Words>(__builtin_convertvector(values, Ints));
}

inline Floats fused(Floats a, Floats b, Floats c) {
#if defined(__AVX512F__)
  return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_ps(a, b, c);
#else
  for (size_t lane = 0; lane < kLanes; ++lane) c[lane] = __builtin_fmaf(a[lane], b[lane], c[lane]);
  return c;
#endif
}

inline bool any(Ints mask) {
#if defined(__AVX512F__)
  return _mm512_test_epi32_mask(bits_as<__m512i>(mask), bits_as<__m512i>(mask)) != 0;
#elif defined(__AVX2__)
  return _mm256_movemask_epi8(bits_as<__m256i>(mask)) != 0;
#else
  return (mask[0] | mask[1] | mask[2] | mask[3]) != 0;
#endif
}

inline Floats with_gpu_nan(Floats values) {
  const Ints bits = bits_as<Ints>(values);
  return bits_as<Floats>((bits & INT32_MAX) > 0x7F800000 ? splat(INT32_MAX) : bits);
}

inline size_t decode_f16([[maybe_unused]] const std::byte* elements, [[maybe_unused]] float* values,
                         [[maybe_unused]] size_t count) {
  size_t done = 0;
#if defined(__AVX512F__)
  for (; done + kLanes <= count; done += kLanes) {
    const Floats wide = _mm512_maskz_cvtph_ps(0xFFFF, load<__m256i>(elements + 2 * done));
    store(values + done, with_gpu_nan(wide));
  }
#elif defined(__AVX2__)
  for (; done + kLanes <= count; done += kLanes) {
    store(values + done, with_gpu_nan(_mm256_cvtph_ps(load<__m128i>(elements + 2 * done))));
  }
#endif
  return done;
}

inline size_t encode_f16([[maybe_unused]] const float* values, [[maybe_unused]] std::byte* elements,
                         [[maybe_unused]] size_t count) {
  size_t done = 0;
#ifdef __AVX2__
  for (; done + kLanes <= count; done += kLanes) {
    const Floats wide = with_gpu_nan(load<Floats>(values + done));
#ifdef __AVX512F__
    store(elements + 2 * done, _mm512_maskz_cvtps_ph(0xFFFF, wide, _MM_FROUND_TO_NEAREST_INT));
#else
    store(elements + 2 * done, _mm256_cvtps_ph(wide, _MM_FROUND_TO_NEAREST_INT));
#endif
  }
#endif
  return done;
}

inline size_t decode_bf16(const std::byte* elements, float* values, size_t count) {
  size_t done = 0;
  for (; done + kLanes <= count; done += kLanes) {
    const Words bits = __builtin_convertvector(load<Halves>(elements + 2 * done), Words) << 16;
    store(values + done, with_gpu_nan(bits_as<Floats>(bits)));
  }
  return done;
}

inline Ints exponents_of(Floats values, int least) {
  const Ints size = bits_as<Ints>(values) & INT32_MAX;
  const Ints exponent = larger((size >> 23) - 127, splat(least));
  return size == 0 ? splat(kZero) : exponent == 128 ? splat(kSpecial) : exponent;
}

inline void exponents(const float* values, int32_t* results, size_t count, int least) {
  for (size_t i = 0; i < count; i += kLanes) {
    store(results + i, exponents_of(load<Floats>(values + i), least));
  }
}

template <size_t First, size_t... Lane>
Floats interleave(Floats left, Floats right, std::index_sequence<Lane...> /*lanes*/) {
  return __builtin_shufflevector(left, right, (First + Lane / 2 + Lane % 2 * kLanes)...);
}

/// Lays B out as [n / kLanes, k, kLanes].
inline void transpose(const Panel& panel) {
  constexpr auto kAll = std::make_index_sequence<kLanes>();
  const size_t depth = panel.k;
  for (size_t n = 0; n < panel.n; n += kLanes) {
    const float* from = panel.b + n * depth;
    float* to = panel.columns + n * depth;
    for (size_t k = 0; k < depth; k += kLanes) {
      Floats rows[kLanes];
#pragma GCC unroll 16
      for (size_t i = 0; i < kLanes; ++i) rows[i] = load<Floats>(from + i * depth + k);
#pragma GCC unroll 4
      for (int round = 0; round < __builtin_ctz(kLanes); ++round) {
        Floats next[kLanes];
#pragma GCC unroll 8
        for (size_t i = 0; i < kLanes / 2; ++i) {
          next[2 * i] = interleave<0>(rows[i], rows[i + kLanes / 2], kAll);
          next[2 * i + 1] = interleave<kLanes / 2>(rows[i], rows[i + kLanes / 2], kAll);
        }
#pragma GCC unroll 16
        for (size_t i = 0; i < kLanes; ++i) rows[i] = next[i];
      }
#pragma GCC unroll 16
      for (size_t i = 0; i < kLanes; ++i) store(to + (k + i) * kLanes, rows[i]);
    }
  }
}

template <size_t Vectors>
void plain_block(const Panel& panel, size_t row, size_t column) {
  const size_t depth = panel.k;
  const size_t stride = panel.c_stride;
  const float* a = panel.a + row * depth;
  const float* b = panel.columns + column * depth;
  float* c = panel.c + row * stride + column;
  Floats sums[kRowsTogether * Vectors];
#pragma GCC unroll 16
  for (size_t i = 0; i < kRowsTogether * Vectors; ++i) {
    sums[i] = load<Floats>(c + i / Vectors * stride + i % Vectors * kLanes);
  }
  for (size_t k = 0; k < depth; ++k) {
#pragma GCC unroll 16
    for (size_t i = 0; i < kRowsTogether * Vectors; ++i) {
      sums[i] = fused(splat(a[i / Vectors * depth + k]),
                      load<Floats>(b + (i % Vectors * depth + k) * kLanes), sums[i]);
    }
  }
#pragma GCC unroll 16
  for (size_t i = 0; i < kRowsTogether * Vectors; ++i) {
    store(c + i / Vectors * stride + i % Vectors * kLanes, sums[i]);
  }
}

inline void multiply_plain(const Panel& panel) {
  // As many as the registers hold.
  constexpr size_t kVectors = kLanes == 16 ? 4 : 2;
  transpose(panel);
  for (size_t row = 0; row < panel.m; row += kRowsTogether) {
    size_t column = 0;
    for (; column + kVectors * kLanes <= panel.n; column += kVectors * kLanes) {
      plain_block<kVectors>(panel, row, column);
    }
    for (; column < panel.n; column += kLanes) plain_block<1>(panel, row, column);
  }
}

/// Rounds `(products + addend) * unit`, a sum of up to 33 bits. Marks lanes that overflow `F16`.
inline Floats round_sum(const StepModel& model, Words products, Words addend, Floats unit,
                        Ints& unusual) {
  const Words total = products + addend;
  // Two terms of one sign give that sign, even if the total has wrapped.
  const Words sign = ((products & addend) | (total & (products ^ addend))) & 0x80000000U;
  const Words size = sign != 0 ? -total : total;
  // Clearing the bit below the leading 24 makes rounding to nearest truncate.
  const Floats cut = __builtin_convertvector(size & ~(size >> 24), Floats);
  if (!model.half_result) {
    const Words kept = bits_as<Words>(cut * unit) & (~0U << (23 - model.result_bits));
    return bits_as<Floats>(kept | sign);
  }
  // Below its leading 24 bits a size has at most 8 more, and any of them makes the result odd.
  const Ints lost_bits = larger((bits_as<Ints>(cut) >> 23) - (127 + 23), Ints{});
  const Ints inexact = (size & (truncated(power_of_two(lost_bits)) - 1)) != 0;
  const Floats odd = bits_as<Floats>(bits_as<Ints>(cut) | (inexact & 1)) * unit;
  // Adding a number whose last place is the result's does the rounding.
  const Floats rounder = power_of_two(larger((bits_as<Ints>(odd) >> 23) - 127, splat(-14)) + 13);
  const Floats rounded = odd + rounder - rounder;
  unusual |= rounded > 65504.0F;
  return bits_as<Floats>(bits_as<Words>(rounded) | (rounded != 0 ? sign : Words{}));
}

inline void exact_block(const Panel& panel, const StepModel& model, size_t row, size_t column) {
  const size_t depth = panel.k;
  const float* a = panel.a + row * depth;
  const int32_t* a_exponents = panel.a_exponents + row * depth;
  const float* b = panel.columns + column * depth;
  const int32_t* b_exponents = panel.column_exponents + column * depth;
  float* c = panel.c + row * panel.c_stride + column;

  Floats sums[kRowsTogether];
  Ints unusual[kRowsTogether] = {};
  for (size_t i = 0; i < kRowsTogether; ++i) sums[i] = load<Floats>(c + i * panel.c_stride);
  for (size_t first = 0; first < depth; first += model.length) {
    const size_t last = first + model.length;
    Ints largest[kRowsTogether];
#pragma GCC unroll 4
    for (size_t i = 0; i < kRowsTogether; ++i) largest[i] = exponents_of(sums[i], model.c_least);
    for (size_t k = first; k < last; ++k) {
      const Ints exponent = load<Ints>(b_exponents + k * kLanes);
#pragma GCC unroll 4
      for (size_t i = 0; i < kRowsTogether; ++i) {
        largest[i] = larger(largest[i], exponent + a_exponents[i * depth + k]);
      }
    }
    Floats scales[kRowsTogether];
    Words products[kRowsTogether] = {};
#pragma GCC unroll 4
    for (size_t i = 0; i < kRowsTogether; ++i) {
      unusual[i] |= (largest[i] > kExtreme) | ((largest[i] < -kExtreme) & (largest[i] > kZero / 2));
      largest[i] = larger(largest[i], splat(model.floor > -kExtreme ? model.floor : -kExtreme));
      scales[i] = power_of_two(model.fraction_bits - largest[i]);
    }
    for (size_t k = first; k < last; ++k) {
      const Floats value = load<Floats>(b + k * kLanes);
#pragma GCC unroll 4
      for (size_t i = 0; i < kRowsTogether; ++i) {
        products[i] += truncated(value * a[i * depth + k] * scales[i]);
      }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < kRowsTogether; ++i) {
      sums[i] = round_sum(model, products[i], truncated(sums[i] * scales[i]),
                          power_of_two(largest[i] - model.fraction_bits), unusual[i]);
    }
  }

  for (size_t i = 0; i < kRowsTogether; ++i, c += panel.c_stride) {
    for (size_t lane = any(unusual[i]) ? 0 : kLanes; lane < kLanes; ++lane) {
      if (unusual[i][lane] == 0) continue;
      sums[i][lane] =
          exact_dot(model, a + i * depth, panel.b + (column + lane) * depth, depth, c[lane]);
    }
    store(c, sums[i]);
  }
}

inline void multiply_exact(const Panel& panel, const StepModel& model) {
  transpose(panel);
  exponents(panel.columns, panel.column_exponents, panel.n * panel.k, model.b_least);
  for (size_t column = 0; column < panel.n; column += kLanes) {
    for (size_t row = 0; row < panel.m; row += kRowsTogether) {
      exact_block(panel, model, row, column);
    }
  }
}

constexpr Kernels kKernels{decode_f16, decode_bf16,    encode_f16,
                           exponents,  multiply_plain, multiply_exact};

}  // namespace
}  // namespace croq::numerics::simd
