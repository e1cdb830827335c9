#pragma once

#include <cstddef>

namespace croq::numerics {

struct MmaProblem;

/// How a tensor core computes `d = c + a[0] * b[0] + ...` in one step:
///
/// 1. Each product is exact and has the exponent `ea + eb`, unnormalised. A subnormal has its
///    format's least exponent.
/// 2. `E` is the largest exponent among the terms that are not zero, and at least `floor`.
/// 3. Each term is cut toward zero to a multiple of `2^(E - fraction_bits)`.
/// 4. The terms are added exactly, and the sum is rounded once. A zero is always positive.
struct StepModel {
  /// Products in one step, counting those that sparsity leaves out.
  int length = 0;
  int fraction_bits = 0;
  int floor = 0;
  /// The least exponents of the operands' formats.
  int a_least = 0;
  int b_least = 0;
  int c_least = 0;
  /// The sum goes to the nearest `F16`, or else toward zero to `result_bits` fraction bits.
  bool half_result = false;
  int result_bits = 0;
  /// Zeros of A stand for products that are not computed, even with an infinity.
  bool sparse = false;
};

StepModel step_model(const MmaProblem& problem);

/// The definition of the arithmetic: all the steps of one dot product, for any values. `k` is a
/// multiple of the model's length.
float exact_dot(const StepModel& model, const float* a, const float* b, size_t k, float c);

}  // namespace croq::numerics
