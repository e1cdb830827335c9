#include "numerics/tensor_core.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "numerics/convert.h"
#include "numerics/simd/kernels.h"
#include "numerics/step_model.h"

namespace croq::numerics {
namespace {

using ir::TensorCores;
using ir::Type;
using Bytes = std::vector<std::byte>;

Bytes encoded(Type type, const std::vector<float>& values) {
  Bytes elements(values.size() * byte_size(type));
  encode_many(type, values.data(), elements.data(), values.size());
  return elements;
}

std::vector<float> decoded(Type type, const Bytes& elements) {
  std::vector<float> values(elements.size() / byte_size(type));
  decode_many(type, elements.data(), values.data(), values.size());
  return values;
}

std::vector<float> product(MmaProblem problem, const std::vector<float>& a,
                           const std::vector<float>& b, const std::vector<float>& c,
                           const simd::Kernels& kernels = simd::best()) {
  const Bytes a_elements = encoded(problem.a_type, a);
  const Bytes b_elements = encoded(problem.b_type, b);
  Bytes accumulator = encoded(problem.accumulator_type, c);
  problem.a = a_elements.data();
  problem.b = b_elements.data();
  problem.accumulator = accumulator.data();
  multiply_accumulate(problem, kernels);
  return decoded(problem.accumulator_type, accumulator);
}

/// `spread` is the deviation of the exponent. At 0 every value is as large as its exponent allows.
std::vector<float> random_values(Type type, size_t count, float spread, std::mt19937& random) {
  std::normal_distribution<float> normal;
  std::vector<float> values(count);
  for (float& value : values) {
    value = spread == 0 ? 2 - 0x1p-10F : normal(random) * std::exp2(normal(random) * spread);
    if (spread > 1 && random() % 8 == 0) value = 0;
  }
  return decoded(type, encoded(type, values));
}

std::vector<const simd::Kernels*> all_kernels() {
  std::vector<const simd::Kernels*> all{&simd::portable(), simd::avx2(), simd::avx512()};
  std::erase(all, nullptr);
  return all;
}

void expect_the_definition(const MmaProblem& problem, float spread, std::mt19937& random) {
  const size_t k = problem.k;
  const std::vector<float> a = random_values(problem.a_type, problem.m * k, spread, random);
  const std::vector<float> b = random_values(problem.b_type, problem.n * k, spread, random);
  std::vector<float> c =
      random_values(problem.accumulator_type, size_t(problem.m) * problem.n, spread, random);
  std::vector<float> expected = c;
  for (size_t i = 0; i < c.size(); ++i) {
    expected[i] =
        exact_dot(step_model(problem), &a[i / problem.n * k], &b[i % problem.n * k], k, c[i]);
  }
  for (const simd::Kernels* kernels : all_kernels()) {
    ASSERT_EQ(encoded(Type::F32, product(problem, a, b, c, *kernels)), encoded(Type::F32, expected))
        << name_of(problem.a_type) << " into " << name_of(problem.accumulator_type) << ", spread "
        << spread;
  }
}

TEST(TensorCore, EveryInstructionSetFollowsTheDefinition) {
  std::mt19937 random(7);
  const std::pair<Type, Type> types[] = {{Type::F16, Type::F32},    {Type::F16, Type::F16},
                                         {Type::BF16, Type::F32},   {Type::TF32, Type::F32},
                                         {Type::F8E4M3, Type::F32}, {Type::F8E5M2, Type::F16}};
  for (const TensorCores cores : {TensorCores::Ampere, TensorCores::Hopper}) {
    for (const auto& [input, output] : types) {
      for (const float spread : {0.0F, 0.5F, 4.0F, 35.0F}) {
        expect_the_definition({.cores = cores,
                               .warpgroup = true,
                               .a_type = input,
                               .b_type = input,
                               .accumulator_type = output,
                               .m = 10,
                               .n = 72,
                               .k = 64},
                              spread, random);
      }
    }
  }
}

TEST(TensorCore, CutsSmallTermsBeforeAdding) {
  // Each product is a quarter of Ampere's last kept place and half of Hopper's.
  const std::vector<float> small(16, 0x1p-13F);
  MmaProblem problem{.m = 1, .n = 1, .k = 16};
  EXPECT_EQ(product(problem, small, small, {1})[0], 1);
  const std::vector<float> larger(16, 0x1p-12F);
  EXPECT_EQ(product(problem, small, larger, {1})[0], 1 + 0x1p-21F);
  problem.cores = TensorCores::Ampere;
  EXPECT_EQ(product(problem, small, larger, {1})[0], 1);
}

TEST(TensorCore, FastIsFusedMultiplyAddsInOrder) {
  std::mt19937 random(3);
  const MmaProblem problem{.fast = true, .m = 7, .n = 88, .k = 24};
  const std::vector<float> a = random_values(Type::F16, 7 * 24, 2, random);
  const std::vector<float> b = random_values(Type::F16, 88 * 24, 2, random);
  const std::vector<float> c = random_values(Type::F32, 7 * 88, 2, random);
  std::vector<float> expected = c;
  for (size_t i = 0; i < c.size(); ++i) {
    for (size_t k = 0; k < 24; ++k) {
      expected[i] = std::fma(a[i / 88 * 24 + k], b[i % 88 * 24 + k], expected[i]);
    }
  }
  for (const simd::Kernels* kernels : all_kernels()) {
    EXPECT_EQ(product(problem, a, b, c, *kernels), expected);
  }
}

TEST(TensorCore, FollowsTheStepOrder) {
  std::vector<float> a(32);
  a[0] = 0x1p-15F;
  a[16] = -1;
  std::vector<float> b(32, 1);
  b[0] = 0x1p-15F;
  MmaProblem problem{.m = 1, .n = 1, .k = 32};
  EXPECT_EQ(product(problem, a, b, {1})[0], 0);
  const int reversed[] = {1, 0};
  problem.step_order = reversed;
  EXPECT_EQ(product(problem, a, b, {1})[0], 0x1p-30F);
}

template <typename Input, typename Output>
Output dot(Type a_type, Type b_type, Type c_type, std::vector<Input> a, std::vector<Input> b,
           Output c) {
  multiply_accumulate({.a_type = a_type,
                       .b_type = b_type,
                       .accumulator_type = c_type,
                       .m = 1,
                       .n = 1,
                       .k = static_cast<int>(a.size()),
                       .a = reinterpret_cast<std::byte*>(a.data()),
                       .b = reinterpret_cast<std::byte*>(b.data()),
                       .accumulator = reinterpret_cast<std::byte*>(&c)});
  return c;
}

TEST(TensorCore, MultipliesIntegersAndDoubles) {
  EXPECT_EQ(dot<uint8_t>(Type::S8, Type::U8, Type::S32, {0xFF, 2}, {0xFF, 3}, 10), -239);
  EXPECT_EQ(dot<uint8_t>(Type::S4, Type::S4, Type::S32, {0x0F}, {0x07}, 0), -7);
  EXPECT_EQ(dot<uint8_t>(Type::U8, Type::U8, Type::S32, {1}, {1}, INT32_MAX), INT32_MIN);
  EXPECT_EQ(dot<double>(Type::F64, Type::F64, Type::F64, {1 + 0x1p-30}, {1 - 0x1p-30}, -1.0),
            -0x1p-60);
}

}  // namespace
}  // namespace croq::numerics
