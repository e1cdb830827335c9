#pragma once

// What the corpus's `main` functions share: repeatable inputs, device copies and a verdict.
// The `choreo` runtime is in scope in every `.co` file, so it is not included here.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <initializer_list>

namespace corpus {

/// The next of a fixed sequence of well-mixed 32-bit numbers.
inline uint32_t random_bits() {
  static uint64_t state = 1;
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return static_cast<uint32_t>(state >> 32);
}

/// A tensor of floating-point type with elements in [-1, 1].
template <typename T, typename... Extents>
auto random_tensor(Extents... extents) {
  auto tensor = choreo::make_spandata<T>(extents...);
  for (size_t i = 0; i < tensor.element_count(); ++i) {
    tensor.data()[i] = T(static_cast<float>(random_bits() % 2001) / 1000.0F - 1.0F);
  }
  return tensor;
}

/// A vector of `s32` with these elements.
inline auto table(std::initializer_list<int> elements) {
  auto tensor = choreo::make_spandata<choreo::s32>(elements.size());
  std::copy(elements.begin(), elements.end(), tensor.data());
  return tensor;
}

/// An element of any floating-point type, widened for the reference computation.
template <typename T>
double real(T value) {
  return static_cast<float>(value);
}

/// A copy of a host tensor in device memory, for a `global` parameter.
template <typename T, size_t Rank>
class OnDevice {
 public:
  explicit OnDevice(choreo::spanned_data<T, Rank>& host) : host_(host) {
    choreo::abend_true(cudaMalloc(&data_, host_.bytes()));
    choreo::abend_true(cudaMemcpy(data_, host_.data(), host_.bytes(), cudaMemcpyHostToDevice));
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() { cudaFree(data_); }

  auto view() { return choreo::spanned_view<T, Rank>(data_, host_.shape()); }

  void copy_back() {
    choreo::abend_true(cudaMemcpy(host_.data(), data_, host_.bytes(), cudaMemcpyDeviceToHost));
  }

 private:
  choreo::spanned_data<T, Rank>& host_;
  T* data_ = nullptr;
};

/// Compares results with a reference. A result may be off by `tolerance * (1 + |wanted|)`.
class Check {
 public:
  explicit Check(double tolerance) : tolerance_(tolerance) {}

  void expect(double got, double wanted) {
    const bool close = std::fabs(got - wanted) <= tolerance_ * (1 + std::fabs(wanted));
    if (!close && wrong_++ == 0) {
      std::printf("result %zu is %g, not %g\n", compared_, got, wanted);
    }
    ++compared_;
  }

  /// Prints PASS or FAIL, and gives the exit status.
  int verdict() const {
    const bool passed = compared_ > 0 && wrong_ == 0;
    std::puts(passed ? "PASS" : "FAIL");
    return passed ? 0 : 1;
  }

 private:
  double tolerance_;
  size_t compared_ = 0;
  size_t wrong_ = 0;
};

/// The sum of `a[i][k] * b[j][k]` over `begin <= k < end`.
template <typename A, typename B>
double dot(A& a, size_t i, B& b, size_t j, size_t begin, size_t end) {
  const auto* a_row = a.data() + i * a.shape()[1];
  const auto* b_row = b.data() + j * b.shape()[1];
  double sum = 0;
  for (size_t k = begin; k < end; ++k) {
    sum += real(a_row[k]) * real(b_row[k]);
  }
  return sum;
}

/// The verdict on `c[M, N]` as the product of `a[M, K]` and the transpose of `b[N, K]`.
template <typename A, typename B, typename C>
int check_gemm(A& a, B& b, C& c, double tolerance) {
  Check check(tolerance);
  const size_t columns = c.shape()[1];
  for (size_t i = 0; i < c.element_count(); ++i) {
    check.expect(real(c.data()[i]), dot(a, i / columns, b, i % columns, 0, a.shape()[1]));
  }
  return check.verdict();
}

/// Runs a kernel `gemm(a, b, c)` whose parameters are `global f16`, and gives the verdict.
template <typename Kernel>
int run_f16_gemm(Kernel gemm, size_t m, size_t n, size_t k) {
  auto a = random_tensor<choreo::f16>(m, k);
  auto b = random_tensor<choreo::f16>(n, k);
  auto c = random_tensor<choreo::f16>(m, n);
  OnDevice device_a(a);
  OnDevice device_b(b);
  OnDevice device_c(c);
  gemm(device_a.view(), device_b.view(), device_c.view());
  device_c.copy_back();
  return check_gemm(a, b, c, 1e-3);
}

/// Runs `gemm(a, a_scale, b, b_scale, c)`, where `a` and `b` are e4m3 and `c` is bf16. A scale
/// covers 1 x 128 elements of `a` or 128 x 128 of `b`.
template <typename Kernel>
int run_block_scaled_gemm(Kernel gemm, size_t m, size_t n, size_t k) {
  constexpr size_t kBlock = 128;
  auto a = random_tensor<choreo::f8_e4m3>(m, k);
  auto b = random_tensor<choreo::f8_e4m3>(n, k);
  auto a_scale = random_tensor<choreo::f32>(m, k / kBlock);
  auto b_scale = random_tensor<choreo::f32>(n / kBlock, k / kBlock);
  auto c = random_tensor<choreo::bf16>(m, n);
  OnDevice device_a(a);
  OnDevice device_b(b);
  OnDevice device_a_scale(a_scale);
  OnDevice device_b_scale(b_scale);
  OnDevice device_c(c);
  gemm(device_a.view(), device_a_scale.view(), device_b.view(), device_b_scale.view(),
       device_c.view());
  device_c.copy_back();

  Check check(1e-2);
  for (size_t i = 0; i < m; ++i) {
    for (size_t j = 0; j < n; ++j) {
      double sum = 0;
      for (size_t block = 0; block < k / kBlock; ++block) {
        const double part = dot(a, i, b, j, block * kBlock, (block + 1) * kBlock);
        sum += part * a_scale[i][block] * b_scale[j / kBlock][block];
      }
      check.expect(real(c[i][j]), sum);
    }
  }
  return check.verdict();
}

/// Runs `gemm(kept, positions, b, c)` on an f16 matrix that keeps two of every four columns.
template <typename Kernel>
int run_sparse_gemm(Kernel gemm, size_t m, size_t n, size_t k) {
  auto kept = random_tensor<choreo::f16>(m, k / 2);
  auto b = random_tensor<choreo::f16>(n, k);
  auto c = random_tensor<choreo::f16>(m, n);
  auto positions = choreo::make_spandata<choreo::u8>(m, k / 8);
  auto dense = choreo::make_spandata<choreo::f32>(m, k);
  positions.fill(0);
  dense.fill(0);
  for (size_t four = 0; four < m * k / 4; ++four) {
    const uint32_t first = random_bits() % 3;
    const uint32_t second = first + 1 + random_bits() % (3 - first);
    positions.data()[four / 2] |= (first | second << 2) << (four % 2 * 4);
    dense.data()[four * 4 + first] = static_cast<float>(kept.data()[four * 2]);
    dense.data()[four * 4 + second] = static_cast<float>(kept.data()[four * 2 + 1]);
  }
  OnDevice device_kept(kept);
  OnDevice device_positions(positions);
  OnDevice device_b(b);
  OnDevice device_c(c);
  gemm(device_kept.view(), device_positions.view(), device_b.view(), device_c.view());
  device_c.copy_back();
  return check_gemm(dense, b, c, 1e-3);
}

/// The verdict on `out` as `softmax(q k' / sqrt(D)) v` for each head; all are `[heads, tokens, D]`.
template <typename T>
int check_attention(T& q, T& k, T& v, T& out, double tolerance) {
  const size_t tokens = q.shape()[1];
  const size_t size = q.shape()[2];
  auto weights = choreo::make_spandata<double>(tokens);
  Check check(tolerance);
  for (size_t row = 0; row < q.shape()[0] * tokens; ++row) {
    const size_t first_key = row / tokens * tokens;
    double total = 0;
    for (size_t j = 0; j < tokens; ++j) {
      double score = 0;
      for (size_t d = 0; d < size; ++d) {
        score += real(q.data()[row * size + d]) * real(k.data()[(first_key + j) * size + d]);
      }
      weights.data()[j] = std::exp(score / std::sqrt(static_cast<double>(size)));
      total += weights.data()[j];
    }
    for (size_t d = 0; d < size; ++d) {
      double sum = 0;
      for (size_t j = 0; j < tokens; ++j) {
        sum += weights.data()[j] * real(v.data()[(first_key + j) * size + d]);
      }
      check.expect(real(out.data()[row * size + d]), sum / total);
    }
  }
  return check.verdict();
}

}  // namespace corpus
