// What the checks at the start of a compiled kernel refuse. The interpreter runs them here, with
// integer parameters in the place of dimensions, so that no size needs memory.

#include <gmock/gmock.h>

#include "interp/run.h"
#include "support/system/files.h"
#include "tests/codegen/compiled.h"

namespace croq::codegen::testing {
namespace {

using driver::testing::invoke;
using ::testing::HasSubstr;

/// The kernel's entry checks alone, as `croq build` makes them.
class Entrance {
 public:
  explicit Entrance(const std::string& text, api::EntryChecks checks = api::EntryChecks::Stated) {
    const Loaded loaded(text);
    const api::Options options;
    kernel_ = api::CodeGenerator(loaded.file, options, checks)
                  .optimised(*loaded.program.entries.front().kernel);
    const auto work = std::ranges::find_if(kernel_.body, [&](ir::StmtId id) {
      return !std::holds_alternative<ir::Assert>(kernel_[id].op);
    });
    kernel_.body.erase(work, kernel_.body.end());
  }

  /// Empty if they pass.
  std::string refusal(const std::vector<int64_t>& values) const {
    std::vector<interp::Argument> arguments;
    arguments.reserve(values.size());
    for (const int64_t value : values) arguments.push_back({.scalar = {value}});
    const Findings findings = interp::run(kernel_, arguments, {}).findings;
    return findings.empty() ? "" : findings.front().message;
  }

 private:
  ir::Kernel kernel_;
};

TEST(EntryChecks, TakeAnAssertFromWhereverItStands) {
  const Entrance entrance(R"(__co__ void k(s32 n, s32 skip) {
    s32 [64] y;
    parallel b by n : block { y.at(b) = b; }
    if (skip > 0) { return; }
    assert(n <= 64, "too long");
  })");
  EXPECT_EQ(entrance.refusal({64, 0}), "");
  EXPECT_EQ(entrance.refusal({65, 0}), "too long");
  EXPECT_EQ(entrance.refusal({65, 1}), "");
}

TEST(EntryChecks, DoNotLetAnAssertWrap) {
  const Entrance entrance(R"(__co__ void k(s32 m, s32 n) {
    assert(m * n * n <= 1000000, "too large");
    assert(m * 6 % 12 == 0, "odd");
  })");
  EXPECT_EQ(entrance.refusal({100, 100}), "");
  EXPECT_EQ(entrance.refusal({2, 65536}), "too large");
  EXPECT_EQ(entrance.refusal({1 << 30, 1 << 30}), "too large");
  EXPECT_EQ(entrance.refusal({1 << 30, 0}), "");
  EXPECT_EQ(entrance.refusal({-(1 << 30), 1 << 30}), "");
  EXPECT_EQ(entrance.refusal({3, 1}), "odd");
}

TEST(EntryChecks, CountTheElementsOfDeclaredTensors) {
  const Entrance entrance(R"(__co__ void k(s32 m, s32 n, s32 l) {
    parallel b by 1 : block { println(b); }
    count = m * n;
    if (l > 0) { s32 [count, l, l] y; }
  })");
  EXPECT_EQ(entrance.refusal({46340, 46340, 1}), "");
  EXPECT_EQ(entrance.refusal({65536, 65537, 1}), "an extent of `y` overflows 32 bits");
  EXPECT_EQ(entrance.refusal({65536, 65537, 0}), "");
  EXPECT_EQ(entrance.refusal({4, 4, 1 << 30}), "`y` would have 2^31 elements or more");
}

TEST(EntryChecks, HoldEveryLaunchToTheLimitsOfTheGrid) {
  const Entrance entrance(R"(__co__ void k(s32 m, s32 n) {
    parallel b by 1 : block { println(b); }
    foreach i in [m] { parallel {p, q} by [m * 2, n] : block { println(p); } }
  })");
  EXPECT_EQ(entrance.refusal({1, 65535}), "");
  EXPECT_THAT(entrance.refusal({1, 65536}), HasSubstr("65536 blocks along axis 1"));
  EXPECT_EQ(entrance.refusal({0, 65536}), "");
  EXPECT_THAT(entrance.refusal({1 << 30, 1}), HasSubstr("overflows 32 bits"));
}

TEST(EntryChecks, ReadAnUnsigned64BitParameterAsUnsigned) {
  const Entrance entrance(R"(__co__ void k(u64 n) {
    s32 [64] y;
    parallel b by 1 : block { y.at(n) = 1; }
  })",
                          api::EntryChecks::Inferred);
  EXPECT_EQ(entrance.refusal({63}), "");
  for (const int64_t huge : {int64_t{64}, int64_t{-1}, INT64_MIN, INT64_MAX})
    EXPECT_THAT(entrance.refusal({huge}), HasSubstr("n <= 63"));
}

class OneRoute : public ::testing::Test {
 protected:
  OneRoute() {
    write_file(path_, R"(__co__ void add(global f32 [N] a) {
      assert(N <= 65536, "fits");
      parallel b by cdiv(N, 64) : block, t by 64 : thread { a.at(b * 64 + t) += 1.0f; }
    })");
  }

  TemporaryDirectory folder_;
  std::string path_ = folder_ / "k.co";
};

TEST_F(OneRoute, GivesEveryCommandTheInferredChecks) {
  constexpr const char* kCheck = "assume N % 64 == 0";
  EXPECT_THAT(invoke({"ir", "--optimised", path_}).out, HasSubstr(kCheck));
  EXPECT_THAT(invoke({"build", path_}).out, HasSubstr("right only if N %% 64 == 0"));
  EXPECT_THAT(invoke({"export", path_}).out, HasSubstr("right only if N %% 64 == 0"));
  EXPECT_EQ(occurrences(invoke({"ir", path_}).out, kCheck), 0);
}

TEST_F(OneRoute, WritesNothingWhenTimeRunsOutBeforeTheChecksAreKnown) {
  const Loaded loaded(read_file(path_, api::kMaxSourceBytes));
  const api::Options options{.cancellation = {.deadline = std::chrono::steady_clock::now()}};
  EXPECT_THROW(
      api::CodeGenerator(loaded.file, options).optimised(*loaded.program.entries.front().kernel),
      api::ChecksUnfinished);
  const auto outcome = invoke({"build", path_, "--timeout", "0.001"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("--timeout"));
}

}  // namespace
}  // namespace croq::codegen::testing
