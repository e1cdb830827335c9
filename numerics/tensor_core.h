#pragma once

#include <cstddef>
#include <span>

#include "ir/target.h"
#include "ir/type.h"

namespace croq::numerics {

/// One `ir::Mma` on dense row-major matrices, each in the encoding of its type.
struct MmaProblem {
  ir::TensorCores cores = ir::TensorCores::Hopper;
  /// WGMMA rather than `mma.sync`.
  bool warpgroup = false;
  /// A is 2:4 sparse, and has been spread to its dense width with zeros.
  bool sparse = false;
  /// Plain `F32` sums instead of the tensor cores' own rounding.
  bool fast = false;
  ir::Type a_type = ir::Type::F16;
  ir::Type b_type = ir::Type::F16;
  ir::Type accumulator_type = ir::Type::F32;
  int m = 0;
  int n = 0;
  int k = 0;
  /// [m, k], [n, k] and [m, n].
  const std::byte* a = nullptr;
  const std::byte* b = nullptr;
  std::byte* accumulator = nullptr;
  /// The order of equal steps along K; empty means ascending.
  std::span<const int> step_order;
  /// The places in a sparse A of the zeros that its metadata keeps. Unlike the pruned ones they are
  /// multiplied, which shows if B holds an infinity or a NaN.
  std::span<const int> kept_zeros;
};

void multiply_accumulate(const MmaProblem& problem);

}  // namespace croq::numerics
