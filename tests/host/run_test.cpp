#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>

#include "interp/npy.h"
#include "support/system/files.h"
#include "tests/driver/invoke.h"

namespace croq::driver::testing {
namespace {

using ::testing::HasSubstr;

constexpr const char* kScale = R"(
__co__ auto scale(f32 [M, N] x, f32 [M, N] &copy, f32 factor) {
  assert(M <= 8, "too tall");
  f32 [M, N] y;
  parallel {i, j} by [M, N] {
    copy.at(i, j) = x.at(i, j);
    y.at(i, j) = x.at(i, j) * factor;
  }
  return y;
}
)";

constexpr const char* kCaller = R"(
#include "a header.h"
__co__ void caller() { parallel by 1 { call helper(); } }
int main() { caller(); }
)";

class Run : public ::testing::Test {
 protected:
  std::string array(const std::string& name, std::vector<int64_t> shape,
                    const std::vector<double>& values, ir::Type type = ir::Type::F32) {
    const interp::Tensor tensor = interp::Tensor::zeros(type, std::move(shape));
    for (size_t at = 0; at < values.size(); ++at) {
      interp::write_element(type, tensor.element(at), {.real = values[at]});
    }
    write_file(folder_ / name, interp::to_npy(tensor));
    return folder_ / name;
  }

  Outcome run(const std::string& text, std::vector<std::string> words) {
    write_file(folder_ / "k \"1\".co", text);
    words.insert(words.begin(), {"run", folder_ / "k \"1\".co"});
    return invoke(words);
  }

  TemporaryDirectory folder_;
};

TEST_F(Run, TakesShapesFromArraysAndWritesEachOutput) {
  const Outcome outcome = run(kScale, {"--arg", "x=" + array("x.npy", {1, 2}, {1, 2}), "--arg",
                                       "factor=3", "--out", folder_ / "new/out"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, "copy: f32 [1, 2] = 1, 2\nresult: f32 [1, 2] = 3, 6\n");
  EXPECT_EQ(interp::read_npy(folder_ / "new/out/result.npy").at(1).real, 6);
  EXPECT_EQ(interp::read_npy(folder_ / "new/out/copy.npy").at(1).real, 2);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "new/out/x.npy"));
}

TEST_F(Run, WritesNothingIfTheKernelDoesNotFinish) {
  EXPECT_EQ(run(kScale, {"--shape", "M=9,N=1", "--out", folder_ / "out"}).status, 1);
  EXPECT_TRUE(std::filesystem::is_empty(folder_ / "out"));
}

TEST_F(Run, ComparesWithExpectedArrays) {
  const auto expecting = [&](double second, const std::string& tolerance) {
    return run(kScale, {"--arg", "x=" + array("x.npy", {1, 2}, {1, 2}), "--arg", "factor=3",
                        "--atol", tolerance, "--expect",
                        "result=" + array("y.npy", {1, 2}, {3, second}, ir::Type::F64)});
  };
  EXPECT_EQ(expecting(6, "0").status, 0);
  EXPECT_EQ(expecting(6.25, "0.5").status, 0);
  EXPECT_EQ(expecting(NAN, "100").status, 1);
  EXPECT_EQ(expecting(INFINITY, "100").status, 1);
  EXPECT_EQ(expecting(6, "-1").status, 2);
  const Outcome outcome = expecting(6.25, "0.125");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("the worst is [0, 1]: 6, expected 6.25"));
  EXPECT_THAT(outcome.err, HasSubstr("[unexpected-output]"));
}

TEST_F(Run, SaysWhatItExpected) {
  const std::string x = array("x.npy", {1, 2}, {});
  const std::pair<std::vector<std::string>, std::string> cases[] = {
      {{"--arg", "x=" + x, "--shape", "N=3"}, "has the shape [1, 2]; expected [M, N=3]"},
      {{"--arg", "x=" + array("d.npy", {1, 2}, {}, ir::Type::F64)}, "float64; expected float32"},
      {{"--arg", "factor=" + x}, "no tensor parameter `factor`"},
      {{"--expect", "x=" + x}, "no output `x`; it has copy, result"},
      {{"--shape", "M=2,N=2", "--expect", "copy=" + x}, "expected [2, 2]"},
      {{"--shape", "M=8,N=260000000"}, "memory limit"},
      {{"--", "1"}, "has no main"}};
  for (const auto& [words, message] : cases) {
    const Outcome outcome = run(kScale, words);
    EXPECT_EQ(outcome.status, 2) << message;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(Run, NoticesAnEditedHeader) {
  for (const std::string word : {"one", "two"}) {
    write_file(folder_ / "a header.h", "__device__ void helper() { printf(\"" + word + "\"); }");
    const Outcome outcome = run(kCaller, {});
    EXPECT_EQ(outcome.out, word) << outcome.err;
  }
}

TEST_F(Run, RebuildsADamagedPrecompiledHeader) {
  ::setenv("CROQ_CACHE_DIR", (folder_ / "cache").c_str(), 1);
  for (const std::string word : {"one", "two"}) {
    write_file(folder_ / "a header.h", "__device__ void helper() { printf(\"" + word + "\"); }");
    EXPECT_EQ(run(kCaller, {"--kernel", "caller"}).out, word);
    for (const auto& file : std::filesystem::directory_iterator(folder_ / "cache")) {
      if (file.path().extension() == ".pch") write_file(file.path(), "damaged");
    }
  }
  ::unsetenv("CROQ_CACHE_DIR");
}

TEST_F(Run, PlacesAFaultInItsHeader) {
  write_file(folder_ / "a header.h", "\n__device__ void helper() { __trap(); }");
  EXPECT_THAT(run(kCaller, {}).err, HasSubstr("a header.h:2:28: error"));
}

TEST_F(Run, DoesNotPassWithoutClang) {
  write_file(folder_ / "a header.h", "__device__ void helper() {}");
  ::setenv("CROQ_CLANG", "/no/such/clang", 1);
  const Outcome program = run(kCaller, {});
  const Outcome kernel = run(kCaller, {"--kernel", "caller"});
  ::unsetenv("CROQ_CLANG");
  EXPECT_EQ(program.status, 2);
  EXPECT_EQ(kernel.status, 3);
  EXPECT_THAT(kernel.err, HasSubstr("/no/such/clang"));
}

TEST_F(Run, ChecksCallsWhenLaterHostCodeDoesNotCompile) {
  write_file(folder_ / "a header.h", "__device__ void helper() { printf(\"ran\"); }");
  EXPECT_EQ(run(kCaller + std::string("int later = unknown();"), {"--kernel", "caller"}).out,
            "ran");
}

TEST_F(Run, StopsAProgramAtTheTimeout) {
  const Outcome outcome = run(kScale + std::string("int main() { pause(); }"), {"--timeout", "1"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("[limit-reached]"));
}

TEST_F(Run, KeepsTheProgramsOutputOutOfJson) {
  const Outcome outcome =
      run(kScale + std::string("int main() { return puts(\"hello\"); }"), {"--format", "json"});
  EXPECT_EQ(outcome.err, "hello\n");
  EXPECT_THAT(outcome.out, HasSubstr("\"program-failed\""));
}

TEST_F(Run, SeedsTheProgramsRandomData) {
  const std::string text = kScale + std::string(R"(int main() {
    auto x = make_spandata<s32>(1);
    x.fill_random(0, 1000000);
    std::cout << x[0];
  })");
  const std::string first = run(text, {"--seed", "1"}).out;
  EXPECT_EQ(run(text, {"--seed", "1"}).out, first);
  EXPECT_NE(run(text, {"--seed", "2"}).out, first);
}

}  // namespace
}  // namespace croq::driver::testing
