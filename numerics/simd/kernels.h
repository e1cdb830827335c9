#pragma once

#include <cstddef>
#include <cstdint>

#include "numerics/step_model.h"

/// The inner loops, compiled once for each instruction set. All versions give the same bits.
///
/// They do not use Highway. Its conversion to integers saturates, which slows the exact product by
/// over a quarter, and Debian ships its dispatch only as a shared library, which `croq-gpu` must
/// not need.
namespace croq::numerics::simd {

/// Every extent below is padded with zeros to a multiple of this, but for `m`.
constexpr size_t kPadding = 16;
/// `m` is a multiple of this.
constexpr size_t kRowsTogether = 4;

/// `c += a * b^T` for some rows of B.
struct Panel {
  size_t m = 0;
  size_t n = 0;
  size_t k = 0;
  /// [m, k] and [n, k].
  const float* a = nullptr;
  const float* b = nullptr;
  /// [m, n], with rows `c_stride` apart.
  float* c = nullptr;
  size_t c_stride = 0;
  /// Room for `n * k` values.
  float* columns = nullptr;
  /// For the exact product only: those of `a` from `exponents`, and room for `n * k` more.
  const int32_t* a_exponents = nullptr;
  int32_t* column_exponents = nullptr;
};

struct Kernels {
  /// Each converts a prefix of the elements, and returns its length.
  size_t (*decode_f16)(const std::byte* elements, float* values, size_t count);
  size_t (*decode_bf16)(const std::byte* elements, float* values, size_t count);
  size_t (*encode_f16)(const float* values, std::byte* elements, size_t count);
  void (*exponents)(const float* values, int32_t* exponents, size_t count, int least);
  /// Fused multiply-adds in ascending K.
  void (*multiply_plain)(const Panel& panel);
  /// As `exact_dot`.
  void (*multiply_exact)(const Panel& panel, const StepModel& model);
};

const Kernels& portable();
/// Null if this processor lacks the instructions.
const Kernels* avx2();
const Kernels* avx512();
const Kernels& best();

}  // namespace croq::numerics::simd

namespace croq::numerics {

/// `multiply_accumulate` with chosen loops.
void multiply_accumulate(const MmaProblem& problem, const simd::Kernels& kernels);

}  // namespace croq::numerics
