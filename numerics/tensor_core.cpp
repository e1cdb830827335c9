#include "numerics/tensor_core.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <memory>
#include <vector>

#include "numerics/convert.h"
#include "numerics/simd/kernels.h"
#include "numerics/step_model.h"

namespace croq::numerics {
namespace {

using ir::Type;

/// Rows of B that are taken at once, so that they stay in the first-level cache.
constexpr size_t kPanelRows = 64;

size_t round_up(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

/// Uninitialised, and aligned to a cache line.
template <typename T>
class Scratch {
 public:
  explicit Scratch(size_t count) : storage_(count > 0 ? new T[count + kLine] : nullptr) {}
  T* data() const {
    return storage_.get() + (-reinterpret_cast<uintptr_t>(storage_.get()) / sizeof(T)) % kLine;
  }

 private:
  static constexpr size_t kLine = 64 / sizeof(T);
  std::unique_ptr<T[]> storage_;
};

/// A dense matrix in the encoding of its type.
struct Encoded {
  Type type;
  const std::byte* elements;
  size_t rows;
  size_t columns;
  /// As `MmaProblem::step_order`.
  std::span<const int> order = {};
};

/// Fills a matrix of `rows` by `columns`, with zeros beyond the source.
void decode_padded(const Encoded& from, float* to, size_t rows, size_t columns) {
  if (from.columns == columns && from.order.empty()) {
    decode_many(from.type, from.elements, to, from.rows * columns);
  } else {
    const size_t bytes = ir::byte_size(from.type);
    const size_t steps = std::max<size_t>(from.order.size(), 1);
    const size_t length = from.columns / steps;
    for (size_t row = 0; row < from.rows; ++row) {
      for (size_t step = 0; step < steps; ++step) {
        const size_t first = from.order.empty() ? 0 : from.order[step] * length;
        decode_many(from.type, from.elements + (row * from.columns + first) * bytes,
                    to + row * columns + step * length, length);
      }
      std::fill(to + row * columns + from.columns, to + (row + 1) * columns, 0.0F);
    }
  }
  std::fill(to + from.rows * columns, to + rows * columns, 0.0F);
}

void multiply_floats(const MmaProblem& problem, const simd::Kernels& kernels) {
  const bool has_cores = problem.cores != ir::TensorCores::None;
  const bool exact = has_cores && !problem.fast;
  const auto input = [&](Type type) { return has_cores && type == Type::F32 ? Type::TF32 : type; };
  const StepModel model = step_model(problem);
  const size_t m = round_up(problem.m, simd::kRowsTogether);
  const size_t n = round_up(problem.n, simd::kPadding);
  const size_t k = round_up(problem.k, std::max<size_t>(simd::kPadding, exact ? model.length : 0));
  const auto width = static_cast<size_t>(problem.n);
  const auto depth = static_cast<size_t>(problem.k);
  const auto height = static_cast<size_t>(problem.m);

  const Scratch<float> a(m * k);
  decode_padded({input(problem.a_type), problem.a, height, depth, problem.step_order}, a.data(), m,
                k);
  const bool in_place = problem.accumulator_type == Type::F32 && m == height && n == width &&
                        reinterpret_cast<uintptr_t>(problem.accumulator) % alignof(float) == 0;
  const Scratch<float> c_copy(in_place ? 0 : m * n);
  float* c = in_place ? reinterpret_cast<float*>(problem.accumulator) : c_copy.data();
  if (!in_place) {
    decode_padded({problem.accumulator_type, problem.accumulator, height, width, {}}, c, m, n);
  }

  const size_t panel_size = std::min(n, kPanelRows) * k;
  const Scratch<float> b(2 * panel_size);
  const Scratch<int32_t> exponents(exact ? panel_size + m * k : 0);
  simd::Panel panel{.m = m,
                    .k = k,
                    .a = a.data(),
                    .b = b.data(),
                    .c_stride = n,
                    .columns = b.data() + panel_size};
  if (exact) {
    panel.column_exponents = exponents.data();
    panel.a_exponents = exponents.data() + panel_size;
    kernels.exponents(a.data(), exponents.data() + panel_size, m * k, model.a_least);
  }
  for (size_t first = 0; first < width; first += kPanelRows) {
    panel.n = std::min(kPanelRows, n - first);
    panel.c = c + first;
    decode_padded({input(problem.b_type), problem.b + first * depth * ir::byte_size(problem.b_type),
                   std::min(kPanelRows, width - first), depth, problem.step_order},
                  b.data(), panel.n, k);
    exact ? kernels.multiply_exact(panel, model) : kernels.multiply_plain(panel);
  }

  for (size_t row = 0; row < height && !in_place; ++row) {
    encode_many(problem.accumulator_type, c + row * n,
                problem.accumulator + row * width * ir::byte_size(problem.accumulator_type), width);
  }
}

/// One instruction's columns of an 8-bit matrix as `F16`: the even runs of them, then the odd.
std::vector<std::byte> as_halves(const Encoded& from, size_t first, size_t length) {
  const size_t run = length / 16;
  const size_t count = std::min(length, from.columns - first);
  std::vector<float> row(length);
  std::vector<float> values(from.rows * length);
  for (size_t index = 0; index < from.rows; ++index) {
    decode_many(from.type, from.elements + index * from.columns + first, row.data(), count);
    for (size_t i = 0; i < count; ++i) {
      values[index * length + i / run % 2 * (length / 2) + i / (2 * run) * run + i % run] = row[i];
    }
  }
  std::vector<std::byte> halves(values.size() * 2);
  encode_many(Type::F16, values.data(), halves.data(), values.size());
  return halves;
}

/// Hopper has no 8-bit `mma.sync` of its own. Each is two `F16` steps that start from zero, and an
/// ordinary addition to the accumulator.
void multiply_widened(const MmaProblem& problem, const simd::Kernels& kernels) {
  const size_t length = problem.sparse ? 64 : 32;
  const auto depth = static_cast<size_t>(problem.k);
  const size_t count = static_cast<size_t>(problem.m) * problem.n;
  const Type type = problem.accumulator_type;
  std::vector<float> sums(2 * count);
  for (size_t step = 0; step * length < depth; ++step) {
    const bool reordered = problem.step_order.size() * length == depth;
    const size_t first = (reordered ? problem.step_order[step] : step) * length;
    const auto a = as_halves({problem.a_type, problem.a, size_t(problem.m), depth}, first, length);
    const auto b = as_halves({problem.b_type, problem.b, size_t(problem.n), depth}, first, length);
    std::vector<std::byte> partial(count * ir::byte_size(type));
    multiply_floats({.sparse = problem.sparse,
                     .accumulator_type = type,
                     .m = problem.m,
                     .n = problem.n,
                     .k = static_cast<int>(length),
                     .a = a.data(),
                     .b = b.data(),
                     .accumulator = partial.data()},
                    kernels);
    decode_many(type, problem.accumulator, sums.data(), count);
    decode_many(type, partial.data(), sums.data() + count, count);
    for (size_t i = 0; i < count; ++i) {
      sums[i] += sums[count + i];
      if (std::isnan(sums[i])) sums[i] = std::bit_cast<float>(0x7FFFFFFFU);
    }
    encode_many(type, sums.data(), problem.accumulator, count);
  }
}

void multiply_kept_zeros(const MmaProblem& problem) {
  const size_t c_bytes = ir::byte_size(problem.accumulator_type);
  const auto nan = std::bit_cast<float>(0x7FFFFFFFU);
  if (problem.kept_zeros.empty()) return;
  std::vector<float> b(static_cast<size_t>(problem.n) * problem.k);
  decode_many(problem.b_type, problem.b, b.data(), b.size());
  if (std::ranges::all_of(b, [](float value) { return std::isfinite(value); })) return;
  for (const size_t place : problem.kept_zeros) {
    for (size_t n = 0; n < problem.n; ++n) {
      if (std::isfinite(b[n * problem.k + place % problem.k])) continue;
      encode_many(problem.accumulator_type, &nan,
                  problem.accumulator + (place / problem.k * problem.n + n) * c_bytes, 1);
    }
  }
}

template <typename T>
T element_at(const std::byte* elements, size_t index) {
  T value;
  std::memcpy(&value, elements + index * sizeof value, sizeof value);
  return value;
}

/// In any order, and with no fused step.
void multiply_doubles_quickly(const MmaProblem& problem) {
  // Fixed trip counts let the compiler keep a strip of sums in vector registers.
  constexpr size_t kStrip = 16;
  const size_t depth = problem.k;
  std::vector<double> strip(depth * kStrip);
  for (size_t first = 0; first < problem.n; first += kStrip) {
    const size_t width = std::min<size_t>(kStrip, problem.n - first);
    for (size_t n = 0; n < width; ++n) {
      for (size_t k = 0; k < depth; ++k)
        strip[k * kStrip + n] = element_at<double>(problem.b, (first + n) * depth + k);
    }
    for (size_t m = 0; m < problem.m; ++m) {
      std::array<double, kStrip> sums{};
      std::byte* row = problem.accumulator + (m * problem.n + first) * sizeof(double);
      for (size_t k = 0; k < depth; ++k) {
        const auto factor = element_at<double>(problem.a, m * depth + k);
#pragma GCC unroll 16
        for (size_t n = 0; n < kStrip; ++n) sums[n] += factor * strip[k * kStrip + n];
      }
      for (size_t n = 0; n < width; ++n) {
        const double sum = element_at<double>(row, n) + sums[n];
        std::memcpy(row + n * sizeof sum, &sum, sizeof sum);
      }
    }
  }
}

void multiply_doubles(const MmaProblem& problem) {
  if (problem.fast) return multiply_doubles_quickly(problem);
  const size_t steps = std::max<size_t>(problem.step_order.size(), 1);
  const size_t length = problem.k / steps;
  for (size_t index = 0; index < static_cast<size_t>(problem.m) * problem.n; ++index) {
    auto sum = element_at<double>(problem.accumulator, index);
    for (size_t step = 0; step < steps; ++step) {
      const size_t first = problem.step_order.empty() ? 0 : problem.step_order[step] * length;
      for (size_t k = first; k < first + length; ++k) {
        sum = std::fma(element_at<double>(problem.a, index / problem.n * problem.k + k),
                       element_at<double>(problem.b, index % problem.n * problem.k + k), sum);
      }
    }
    std::memcpy(problem.accumulator + index * sizeof sum, &sum, sizeof sum);
  }
}

/// Rows of 8 bits or fewer, widened and padded with zeros to `depth`.
std::vector<int16_t> widen(Type type, const std::byte* elements, size_t rows, size_t k,
                           size_t depth) {
  const int spare = 32 - ir::bit_width(type);
  const bool is_signed = ir::is_signed_integer(type);
  std::vector<int16_t> values(rows * depth);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < k; ++i) {
      const uint32_t raised = static_cast<uint32_t>(elements[row * k + i]) << spare;
      values[row * depth + i] =
          static_cast<int16_t>(is_signed ? static_cast<int32_t>(raised) >> spare : raised >> spare);
    }
  }
  return values;
}

void multiply_integers(const MmaProblem& problem) {
  // A fixed inner trip count lets the compiler use vector instructions.
  constexpr size_t kRun = 16;
  const size_t depth = round_up(problem.k, kRun);
  const std::vector<int16_t> a = widen(problem.a_type, problem.a, problem.m, problem.k, depth);
  const std::vector<int16_t> b = widen(problem.b_type, problem.b, problem.n, problem.k, depth);
  size_t index = 0;
  for (const int16_t* row = a.data(); row != a.data() + a.size(); row += depth) {
    for (const int16_t* column = b.data(); column != b.data() + b.size(); column += depth) {
      auto sum = element_at<uint32_t>(problem.accumulator, index);
      for (size_t first = 0; first < depth; first += kRun) {
        int32_t run = 0;
        for (size_t i = 0; i < kRun; ++i) run += row[first + i] * column[first + i];
        sum += static_cast<uint32_t>(run);
      }
      std::memcpy(problem.accumulator + index++ * sizeof sum, &sum, sizeof sum);
    }
  }
}

}  // namespace

void multiply_accumulate(const MmaProblem& problem, const simd::Kernels& kernels) {
  if (!ir::is_float(problem.accumulator_type)) return multiply_integers(problem);
  if (problem.accumulator_type == Type::F64) return multiply_doubles(problem);
  const bool widened = problem.cores == ir::TensorCores::Hopper && !problem.warpgroup &&
                       !problem.fast && ir::byte_size(problem.a_type) == 1;
  widened ? multiply_widened(problem, kernels) : multiply_floats(problem, kernels);
  multiply_kept_zeros(problem);
}

void multiply_accumulate(const MmaProblem& problem) { multiply_accumulate(problem, simd::best()); }

}  // namespace croq::numerics
