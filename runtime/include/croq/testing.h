#pragma once

// Timing a kernel, and checking samples of a matrix product.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>

#include "tensors.h"

namespace choreo {

struct TimerOption {
  int warmup = 10;
  int repeat = 100;
  /// Whether to wait for the warm-up before the clock starts.
  bool sync = true;
};

/// The mean time of a call in milliseconds. Under `croq run`, where times mean nothing, there is
/// at most one call of each kind: the second shows whether the kernel can be repeated.
template <typename Function, typename... Arguments>
double timing(Function&& function, const TimerOption& option, Arguments&&... arguments) {
#ifdef CROQ_RUN
  const int warmup = std::min(option.warmup, 1);
  const int repeat = 1;
#else
  const int warmup = option.warmup;
  const int repeat = std::max(option.repeat, 1);
#endif
  for (int call = 0; call < warmup; ++call) function(arguments...);
  if (option.sync) abend_true(cudaDeviceSynchronize());
  cudaEvent_t marks[2] = {};
  for (cudaEvent_t& mark : marks) abend_true(cudaEventCreate(&mark));
  abend_true(cudaEventRecord(marks[0]));
  for (int call = 0; call < repeat; ++call) function(arguments...);
  abend_true(cudaEventRecord(marks[1]));
  abend_true(cudaEventSynchronize(marks[1]));
  float milliseconds = 0;
  abend_true(cudaEventElapsedTime(&milliseconds, marks[0], marks[1]));
  for (cudaEvent_t mark : marks) abend_true(cudaEventDestroy(mark));
  return static_cast<double>(milliseconds) / repeat;
}

struct SampledVerifierConfig {
  size_t num_samples = 512;
  float base_tol = 1.0F;
  float rel_tol = 0.01F;
  /// Prints every mismatch instead of the first few.
  bool verbose = false;
};

/// A step through `total` elements that gives about `samples` and does not repeat a column soon.
inline size_t pick_coprime_stride(size_t total, size_t columns, size_t samples) {
  size_t stride = std::max<size_t>(total / std::max<size_t>(samples, 1), 1);
  while (columns > 0 && std::gcd(stride, columns) != 1) ++stride;
  return stride;
}

namespace matmul_check {

/// B is indexed [N, K] if `BByRows`, and otherwise [K, N].
template <bool BByRows, typename A, typename B, typename C>
bool agrees(A& a, B& b, C& c, size_t row, size_t column, const SampledVerifierConfig& config,
            bool explain) {
  float expected = 0;
  for (size_t k = 0; k < a.shape()[1]; ++k) {
    expected += to_f32(a[row][k]) * to_f32(BByRows ? b[column][k] : b[k][column]);
  }
  const float got = to_f32(c[row][column]);
  if (std::fabs(got - expected) <= config.base_tol + config.rel_tol * std::fabs(expected)) {
    return true;
  }
  if (explain) std::printf("mismatch at (%zu, %zu): %g, expected %g\n", row, column, got, expected);
  return false;
}

template <bool BByRows, typename A, typename B, typename C>
void sample(A& a, B& b, C& c, const SampledVerifierConfig& config) {
  constexpr size_t kExplained = 5;
  const size_t columns = c.shape()[1];
  const size_t stride = pick_coprime_stride(c.element_count(), columns, config.num_samples);
  size_t wrong = 0;
  for (size_t n = 0; n < config.num_samples && n * stride < c.element_count(); ++n) {
    wrong += !agrees<BByRows>(a, b, c, n * stride / columns, n * stride % columns, config,
                              config.verbose || wrong < kExplained);
  }
  runtime_check(wrong == 0, std::to_string(wrong) + " samples of the product are wrong");
}

template <bool BByRows, typename A, typename B, typename C>
void grid(A& a, B& b, C& c, const SampledVerifierConfig& config, size_t rows, size_t columns) {
  const size_t down = std::max<size_t>(c.shape()[0] / std::max<size_t>(rows, 1), 1);
  const size_t across = std::max<size_t>(c.shape()[1] / std::max<size_t>(columns, 1), 1);
  for (size_t row = 0; row < c.shape()[0]; row += down) {
    for (size_t column = 0; column < c.shape()[1]; column += across) {
      runtime_check(agrees<BByRows>(a, b, c, row, column, config, true), "the product is wrong");
    }
  }
}

}  // namespace matmul_check

template <typename A, typename B, typename C>
void verify_matmul_row_col_subset(A& a, B& b, C& c, float base_tol, float rel_tol, size_t rows = 8,
                                  size_t columns = 8) {
  matmul_check::grid<false>(a, b, c, {0, base_tol, rel_tol}, rows, columns);
}

template <typename A, typename B, typename C>
void verify_matmul_row_row_subset(A& a, B& b, C& c, float base_tol, float rel_tol, size_t rows = 8,
                                  size_t columns = 8) {
  matmul_check::grid<true>(a, b, c, {0, base_tol, rel_tol}, rows, columns);
}

template <typename A, typename B, typename C>
void verify_matmul_row_col_sampled(A& a, B& b, C& c, const SampledVerifierConfig& config = {}) {
  matmul_check::sample<false>(a, b, c, config);
}

template <typename A, typename B, typename C>
void verify_matmul_row_row_sampled(A& a, B& b, C& c, const SampledVerifierConfig& config = {}) {
  matmul_check::sample<true>(a, b, c, config);
}

template <typename A, typename B, typename C>
void verify_spmm_sampled(A& dense_a, B& b, C& c, const SampledVerifierConfig& config = {}) {
  matmul_check::sample<true>(dense_a, b, c, config);
}

}  // namespace choreo
