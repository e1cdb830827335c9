#include "numerics/step_model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "numerics/convert.h"
#include "numerics/tensor_core.h"

namespace croq::numerics {
namespace {

using ir::Type;

int least_exponent(Type type) {
  if (type == Type::F16 || type == Type::F8E5M2) return -14;
  if (type == Type::F8E4M3) return -6;
  return -126;
}

int exponent_of(float value, int least) {
  return std::max(static_cast<int>(std::bit_cast<uint32_t>(value) >> 23 & 0xFF) - 127, least);
}

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

float round_sum(const StepModel& model, double sum) {
  if (model.half_result) return static_cast<float>(round_to(Type::F16, sum));
  if (sum == 0) return 0;
  const int last_place = std::max(std::ilogb(sum), model.c_least) - model.result_bits;
  return static_cast<float>(std::trunc(sum * power_of_two(-last_place)) * power_of_two(last_place));
}

float step(const StepModel& model, const float* a, const float* b, float c) {
  int largest = c == 0 ? model.floor : std::max(model.floor, exponent_of(c, model.c_least));
  double plain = c;
  for (int i = 0; i < model.length; ++i) {
    if (model.sparse && a[i] == 0) continue;
    plain += static_cast<double>(a[i]) * b[i];
    if (a[i] == 0 || b[i] == 0) continue;
    largest =
        std::max(largest, exponent_of(a[i], model.a_least) + exponent_of(b[i], model.b_least));
  }
  if (std::isnan(plain)) return std::bit_cast<float>(0x7FFFFFFFU);
  if (std::isinf(plain)) return static_cast<float>(plain);

  const double scale = power_of_two(model.fraction_bits - largest);
  auto sum = static_cast<int64_t>(c * scale);
  for (int i = 0; i < model.length; ++i) {
    if (a[i] != 0) sum += static_cast<int64_t>(static_cast<double>(a[i]) * b[i] * scale);
  }
  const float result = round_sum(model, static_cast<double>(sum) / scale);
  return result == 0 ? 0 : result;
}

}  // namespace

StepModel step_model(const MmaProblem& problem) {
  const bool hopper = problem.cores == ir::TensorCores::Hopper;
  const bool half_result = problem.accumulator_type == Type::F16;
  const int bytes = ir::byte_size(problem.a_type);
  StepModel model{.length = (hopper ? 32 : 16) / bytes * (problem.sparse ? 2 : 1),
                  .fraction_bits = hopper ? 25 : 24,
                  .floor = half_result ? (hopper ? -21 : -20) : (hopper ? -133 : -132),
                  .a_least = least_exponent(problem.a_type),
                  .b_least = least_exponent(problem.b_type),
                  .c_least = least_exponent(problem.accumulator_type),
                  .half_result = half_result,
                  .result_bits = 23,
                  .sparse = problem.sparse};
  if (bytes == 1) model.fraction_bits = model.result_bits = 13;
  return model;
}

float exact_dot(const StepModel& model, const float* a, const float* b, size_t k, float c) {
  for (size_t first = 0; first < k; first += model.length) c = step(model, a + first, b + first, c);
  return c;
}

}  // namespace croq::numerics
