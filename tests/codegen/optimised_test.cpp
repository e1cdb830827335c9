// What is printed is IR too, so it is validated and run under the checkers like any kernel.

#include <gmock/gmock.h>

#include <filesystem>

#include "difftest/generate/generate.h"
#include "interp/run.h"
#include "ir/analysis/exact.h"
#include "support/codes/fault.h"
#include "support/system/files.h"
#include "tests/codegen/same_meaning.h"

namespace croq::codegen::testing {
namespace {

using driver::testing::source_path;
using ::testing::IsEmpty;

class OptimisedFolder : public ::testing::TestWithParam<const char*> {};

TEST_P(OptimisedFolder, IsValidFreeOfRacesAndGivesTheSameBits) {
  int compared = 0;
  for (const auto& entry : std::filesystem::directory_iterator(source_path(GetParam()))) {
    const std::string path = entry.path();
    if (path.ends_with(".co") && !path.ends_with("_bad.co"))
      compared += expect_same_meaning(api::load_file(path, {}));
  }
  EXPECT_GE(compared, 5);
}

INSTANTIATE_TEST_SUITE_P(, OptimisedFolder,
                         ::testing::Values("corpus/tutorial", "corpus/kernels", "corpus/blocks",
                                           "corpus/legacy", "corpus/faults", "corpus/serving",
                                           "bench/gpu/plain", "tests/codegen/kernels"));

TEST(OptimisedGeneratedKernels, AreValidFreeOfRacesAndGiveTheSameBits) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const std::string text = difftest::generate_kernel(seed, ir::default_target());
    EXPECT_GT(expect_same_meaning(api::load_text("generated.co", text, {})), 0) << seed;
  }
}

TEST(ExactConditions, CompareSumsOfProductsAtTheEndsOfTheirTypes) {
  __extension__ using Exact = __int128;
  const std::vector<int64_t> values = {
      0, 1, -1, 3, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MAX - 1, INT64_MIN, INT64_MIN + 1};
  // That `u + s * n <= 2^63` and that `u % 3 == 0`.
  Loaded loaded("__co__ void k(u64 u, s64 s, s32 n) {}");
  ir::Kernel kernel = *loaded.program.entries.front().kernel;
  ir::Facts facts(kernel);
  ir::ExactBuilder exact(kernel, facts);
  const auto input = [&](int nth) {
    return exact.number(ir::Builder(kernel).variable(kernel.parameters[nth].variable));
  };
  const auto sum =
      exact.binary(ir::Op::Add, input(0), exact.binary(ir::Op::Mul, input(1), input(2)));
  for (const ir::ExprId condition :
       {exact.compare(ir::Op::LessEqual, sum, exact.constant(Exact{1} << 63)),
        exact.compare(ir::Op::Equal, exact.modulo(input(0), exact.constant(3)),
                      exact.constant(0))}) {
    const ir::Assert check{exact.within_limits(condition), &codes::kAssertFailed,
                           std::to_string(kernel.body.size())};
    kernel.body.push_back(
        kernel.stmts.add({check, {.line = static_cast<uint32_t>(kernel.body.size() + 1)}}));
  }
  ASSERT_THAT(ir::validate(kernel), IsEmpty());
  for (const int64_t u : values) {
    for (const int64_t s : values) {
      for (const int64_t n : {0, 1, -1, 2, INT32_MAX, INT32_MIN}) {
        const auto natural = static_cast<uint64_t>(u);
        std::vector<std::string> expected;
        if (natural + Exact{s} * n > Exact{1} << 63) expected.emplace_back("1: 0");
        if (natural % 3 != 0) expected.emplace_back("2: 1");
        const auto result =
            interp::run(kernel, {{.scalar = {u}}, {.scalar = {s}}, {.scalar = {n}}}, {});
        EXPECT_EQ(faults_of(result), expected) << u << " " << s << " " << n;
      }
    }
  }
}

}  // namespace
}  // namespace croq::codegen::testing
