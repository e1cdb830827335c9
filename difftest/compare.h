#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "difftest/job.h"

/// Compares tensors, given as the bytes of their elements.
namespace croq::difftest {

uint64_t hash_bytes(std::string_view bytes);

/// Cuts a tensor into tiles of about two thousand elements, and hashes each with its NaNs made
/// equal.
std::vector<uint64_t> hash_tiles(ir::Type type, const std::vector<int64_t>& shape,
                                 std::string_view elements);

int64_t count_tiles(const std::vector<int64_t>& shape);

/// The chosen elements, side by side.
std::string gather(ir::Type type, std::string_view elements, std::span<const int64_t> chosen);

/// The relative error that a rule allows in a type.
double bound_of(const Rule& rule, ir::Type type);

struct Difference {
  /// The elements that break the rule, in ascending order.
  std::vector<int64_t> elements;
  bool identical = true;
  /// The largest relative error among floats.
  double error = 0;
};

Difference compare_elements(ir::Type type, std::string_view expected, std::string_view actual,
                            const Rule& rule);

/// Whether the element has the bits of one that was never written.
bool is_poison(ir::Type type, std::string_view elements, int64_t index);

/// Whether the elements are the same but for their order.
bool is_permutation(ir::Type type, std::string_view expected, std::string_view actual);

/// Where some elements of a tensor lie, an axis at a time: "[64..127, 2 of every 8 in 6..63]".
std::string describe_cluster(const std::vector<int64_t>& shape, std::span<const int64_t> elements);

/// "3 of 16 tiles differ, the first at [32, 0]", for when only hashes are known.
std::string describe_tiles(const Output& expected, std::string_view actual);

/// "1.5 (0x3e00)", or an integer.
std::string describe_element(ir::Type type, std::string_view elements, int64_t index);

}  // namespace croq::difftest
