#include <gmock/gmock.h>

#include <filesystem>

#include "support/system/files.h"
#include "support/system/process.h"
#include "tests/codegen/compiled.h"

namespace croq::codegen::testing {
namespace {

using driver::testing::invoke;
using ::testing::HasSubstr;

constexpr size_t kMaxBytes = 1 << 20;
constexpr std::string_view kKernel =
    "__co__ void twice(global f32 [N] samples) {\n"
    "  parallel tile by N : block { samples.at(tile) = samples.at(tile) * 2.0f; }\n"
    "}\n";

class BuildCommand : public ::testing::Test {
 protected:
  BuildCommand() { write_file(path_, kKernel); }

  TemporaryDirectory folder_;
  std::string path_ = folder_ / "a $(file).co";
};

TEST_F(BuildCommand, PrintsSourceWithTheAuthorsNamesAndLines) {
  const auto outcome = invoke({"build", path_});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("samples[tile] = samples[tile] * 2.0f;"));
  EXPECT_THAT(outcome.out, HasSubstr("#line 2 \"" + path_));
}

TEST_F(BuildCommand, WritesNothingForAKernelWithAnError) {
  write_file(path_, "__co__ void k() { parallel t by 4 { unknown.at(t) = 1; } }");
  EXPECT_EQ(invoke({"build", path_, "-o", folder_ / "k.cu"}).status, 1);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "k.cu"));
}

TEST_F(BuildCommand, NeverReplacesWhatTheUserWrote) {
  EXPECT_EQ(invoke({"build", path_, "--emit", "source", "-o", path_}).status, 2);
  EXPECT_EQ(read_file(path_, kMaxBytes), kKernel);
  SKIP_WITHOUT_NVCC();
  write_file(folder_ / "k.h", "// Mine.\n");
  EXPECT_THAT(invoke({"build", path_, "-o", folder_ / "k.so"}).err, HasSubstr("--header"));
  EXPECT_EQ(read_file(folder_ / "k.h", kMaxBytes), "// Mine.\n");
}

TEST_F(BuildCommand, SaysWhichToolIsMissing) {
  const ProcessResult result = run_process(
      {.arguments = {(CROQ_BINARY_DIR "/bin/croq"), "build", path_, "-o", folder_ / "k.cubin"},
       .environment = {"CROQ_NVCC=" + folder_ / "absent"}});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("nvcc was not found"));
}

TEST_F(BuildCommand, BuildsAFileWithAQuoteInItsName) {
  SKIP_WITHOUT_NVCC();
  const std::string path = folder_ / "q\"x.co";
  write_file(path, "__co__ void k(global f32 [4] x) { parallel t by 4 { x.at(t) = 1.0f; } }\n");
  const auto outcome = invoke({"build", path, "-o", folder_ / "k.cubin"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(BuildCommand, SaysThatAProgramNeedsAMain) {
  write_file(path_, "__co__ void k(global f32 [4] x) { parallel t by 4 { x.at(t) = 1.0f; } }\n");
  const auto outcome = invoke({"build", "-t", "cpu", path_, "-o", folder_ / "program"});
  EXPECT_NE(outcome.status, 0);
  EXPECT_NE(outcome.err.find("has no `main`"), std::string::npos) << outcome.err;
}

TEST_F(BuildCommand, BuildsAProgramThatCallsItsOwnCpp) {
  SKIP_WITHOUT_NVCC();
  write_file(folder_ / "own.h", "inline int doubled(int value) { return 2 * value; }\n");
  write_file(path_, R"(#include "own.h"
__device__ float halved(float value) { return value / 2; }
__co__ void unused(global f32 [4] x) { parallel t by 4 { f32 v = call halved(x.at(t)); x.at(t) = v; } }
__co__ s32 answer(s32 base) { return base + EXTRA; }
int main() { std::printf("%d %d\n", answer(doubled(20)), EXTRA); }
)");
  const auto outcome = invoke({"build", path_, "-DEXTRA=2", "-gs", "-o", folder_ / "k.sh"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(run_process({.arguments = {"sh", folder_ / "k.sh", "--execute"}}).output, "42 2\n");
}

}  // namespace
}  // namespace croq::codegen::testing
