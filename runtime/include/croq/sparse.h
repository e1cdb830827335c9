#pragma once

// Making and packing 2:4 sparse matrices on the host. Each four dense columns keep two values and
// own one nibble of metadata: the two kept positions, ascending, in two bits each.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <type_traits>
#include <vector>

#include "tensors.h"

namespace choreo::utils {
namespace sparse {

struct Kept {
  int first;
  int second;

  unsigned nibble() const { return first | second << 2; }
};

template <typename Draw>
Kept two_positions(Draw draw) {
  const int first = draw();
  int second = draw();
  while (second == first) second = draw();
  return {std::min(first, second), std::max(first, second)};
}

/// Zeros make up the pair where fewer than two values are not zero.
template <typename T>
Kept kept_in(const T* group) {
  int positions[4] = {};
  int count = 0;
  for (int i = 0; i < 4; ++i) {
    if (!is_zero(group[i])) positions[count++] = i;
  }
  runtime_check(count <= 2, "the matrix is not 2:4 sparse");
  if (count == 2) return {positions[0], positions[1]};
  return {positions[0] == 3 ? 0 : positions[0], 3};
}

template <typename T>
void place(T* group, Kept kept, T first, T second) {
  std::fill_n(group, 4, from_f32<T>(0));
  group[kept.first] = is_zero(first) ? from_f32<T>(1) : first;
  group[kept.second] = is_zero(second) ? from_f32<T>(-1) : second;
}

/// Writes the kept values of `size` dense ones, and returns each group's nibble.
template <typename T>
std::vector<uint8_t> pack(const T* dense, T* packed, size_t size) {
  std::vector<uint8_t> nibbles(size / 4);
  for (size_t group = 0; group < nibbles.size(); ++group) {
    const Kept kept = kept_in(dense + 4 * group);
    packed[2 * group] = dense[4 * group + kept.first];
    packed[2 * group + 1] = dense[4 * group + kept.second];
    nibbles[group] = static_cast<uint8_t>(kept.nibble());
  }
  return nibbles;
}

/// Moves word `(row, column)` to index `place(row % 16, column)` of its 16 rows.
template <typename Place>
void regroup(const spanned_view<u32, 2>& from, const spanned_view<u32, 2>& to, Place place) {
  runtime_check(from.shape() == to.shape() && from.shape()[0] % 16 == 0,
                "regrouped metadata keeps its shape, with a multiple of 16 rows");
  const size_t columns = from.shape()[1];
  const std::vector<u32> words(from.data(), from.data() + from.element_count());
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t row = i / columns;
    to.data()[row / 16 * 16 * columns + place(row % 16, i % columns)] = words[i];
  }
}

}  // namespace sparse

/// The order that `--use-prepack-v2` reads for 16-bit values.
inline void prepack_v2_16bit_reorder(const spanned_view<u32, 2>& from,
                                     const spanned_view<u32, 2>& to) {
  sparse::regroup(from, to, [](size_t row, size_t column) { return column * 16 + row; });
}

/// The order that `--use-prepack-v2` reads for 8-bit values.
inline void prepack_v2_fp8_reorder(const spanned_view<u32, 2>& from,
                                   const spanned_view<u32, 2>& to) {
  runtime_check(from.shape()[1] % 2 == 0, "8-bit metadata has two words for each 64 columns");
  sparse::regroup(from, to, [](size_t row, size_t column) {
    return column / 2 * 32 + row % 8 * 4 + column % 2 * 2 + row / 8;
  });
}

/// Each word of metadata covers `MetaK` dense columns, or as many as it has bits for.
template <typename Value, typename Word, size_t MetaK>
struct Sparse2to4HostPolicy {
  using Matrix = spanned_view<Value, 2>;
  static constexpr size_t kGroupsInWord = std::min(MetaK / 4, 2 * sizeof(Word));

  /// Random positions, and values in (-1, 1) that are not zero.
  static void init_structured_sparse_A(const Matrix& dense, std::mt19937& random) {
    std::uniform_int_distribution<int> position(0, 3);
    std::uniform_real_distribution<float> value(-1, 1);
    for (size_t i = 0; i + 4 <= dense.element_count(); i += 4) {
      const sparse::Kept kept = sparse::two_positions([&] { return position(random); });
      const auto first = from_f32<Value>(value(random));
      sparse::place(dense.data() + i, kept, first, from_f32<Value>(value(random)));
    }
  }

  static void init_structured_sparse_A_ones(const Matrix& dense, std::mt19937& random,
                                            bool random_positions = false, int first = 0,
                                            int second = 1) {
    sparse::Kept kept{std::min(first, second), std::max(first, second)};
    runtime_check(0 <= kept.first && kept.first < kept.second && kept.second < 4,
                  "the kept positions must be two of 0, 1, 2 and 3");
    std::uniform_int_distribution<int> position(0, 3);
    for (size_t i = 0; i + 4 <= dense.element_count(); i += 4) {
      if (random_positions) kept = sparse::two_positions([&] { return position(random); });
      sparse::place(dense.data() + i, kept, from_f32<Value>(1), from_f32<Value>(1));
    }
  }

  static void encode(const Matrix& dense, const Matrix& packed,
                     const spanned_view<Word, 2>& metadata, std::vector<Word>* copy = nullptr) {
    const size_t rows = dense.shape()[0];
    const size_t words = dense.shape()[1] / 4 / kGroupsInWord;
    runtime_check(dense.shape()[1] % (4 * kGroupsInWord) == 0,
                  "the dense columns do not fill whole words of metadata");
    runtime_check(2 * packed.element_count() >= dense.element_count(),
                  "the packed matrix is too small");
    const std::vector<uint8_t> nibbles =
        sparse::pack(dense.data(), packed.data(), dense.element_count());
    std::vector<Word> all(rows * words);
    for (size_t group = 0; group < nibbles.size(); ++group) {
      all[group / kGroupsInWord] |= static_cast<Word>(nibbles[group]) << group % kGroupsInWord * 4;
    }
    for (size_t i = 0; i < all.size(); ++i) metadata[i / words][i % words] = all[i];
    if (copy != nullptr) *copy = std::move(all);
  }

  /// In each 16 rows, row `2r + h` takes half-word `h` of rows `r` (low) and `r + 8` (high).
  static void prepack(const spanned_view<u8, 2>& bytes, const spanned_view<u32, 2>& words) {
    const size_t rows = words.shape()[0];
    runtime_check(bytes.shape() == mdspan<2>{rows, 4 * words.shape()[1]} && rows % 16 == 0,
                  "prepack takes [M, K/8] bytes and [M, K/32] words, with M a multiple of 16");
    for (size_t row = 0; row < rows; ++row) {
      const size_t low = row / 16 * 16 + row % 16 / 2;
      for (size_t column = 0; column < words.shape()[1]; ++column) {
        const u8* near = &bytes[low][4 * column + row % 2 * 2];
        const u8* far = near + 8 * bytes.shape()[1];
        words[row][column] = near[0] | near[1] << 8 | far[0] << 16 | u32{far[1]} << 24;
      }
    }
  }

  static void prepack_v2(const spanned_view<u8, 2>& bytes, const spanned_view<u32, 2>& words) {
    prepack(bytes, words);
    prepack_v2_16bit_reorder(words, words);
  }
};

/// The dense columns of one sparse MMA.
template <typename Value, typename Word>
struct SparseMetaK {
  static constexpr size_t value = sizeof(Value) == 1 ? 64 : sizeof(Word) == 1 ? 32 : 16;
};

template <typename Value, typename Word>
using SparseHostPolicy = Sparse2to4HostPolicy<Value, Word, SparseMetaK<Value, Word>::value>;
template <typename Value, typename Word = u32>
using SparsePolicyMMA = SparseHostPolicy<Value, Word>;
template <typename Value, typename Word = u32>
using SparsePolicy = SparseHostPolicy<Value, Word>;
template <typename Value, typename Word = u32>
using SparsePolicyK16 = Sparse2to4HostPolicy<Value, Word, 16>;
template <typename Value, typename Word = u32>
using SparsePolicyK32 = Sparse2to4HostPolicy<Value, Word, 32>;
template <typename Value, size_t MetaK>
using Sparse2to4HostPolicyWGMMA = Sparse2to4HostPolicy<Value, u8, MetaK>;
template <typename Value>
using SparsePolicyWGMMA = SparseHostPolicy<Value, u8>;
template <typename Value>
using SparsePolicyWGMMAK32 = Sparse2to4HostPolicy<Value, u8, 32>;
template <typename Value>
using SparsePolicyWGMMAK64 = Sparse2to4HostPolicy<Value, u8, 64>;

/// Keeps the first two of each four columns.
template <typename T>
void fill_ss(T* dense, size_t rows, size_t columns, T value = T(1)) {
  for (size_t i = 0; i < rows * columns; ++i) dense[i] = i % columns % 4 < 2 ? value : T(0);
}

template <typename T>
void fill_random_ss(T* dense, size_t rows, size_t columns, T low, T high) {
  RandomStream random;
  for (size_t i = 0; i + 4 <= rows * columns; i += 4) {
    const sparse::Kept kept = sparse::two_positions([&] { return random.between(0, 3); });
    const T first = random.between(low, high);
    sparse::place(dense + i, kept, first, random.between(low, high));
  }
}

/// Writes one nibble to each byte of `metadata`.
template <typename T>
void encode_sparse_2to4(const T* dense, T* packed, uint8_t* metadata, size_t rows, size_t columns) {
  const std::vector<uint8_t> nibbles = sparse::pack(dense, packed, rows * columns);
  std::copy(nibbles.begin(), nibbles.end(), metadata);
}

}  // namespace choreo::utils
