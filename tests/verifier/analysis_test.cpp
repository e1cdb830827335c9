#include "verifier/analysis.h"

#include <gmock/gmock.h>

#include <optional>
#include <stop_token>
#include <string>

#include "frontend/frontend.h"
#include "verifier/preconditions.h"

namespace croq::verifier {
namespace {

using testing::HasSubstr;
using testing::Optional;

const std::string kWrite = "s.at(t) = v;\n";
const std::string kRead = "v = s.at(63 - t);\n";
const std::string kBarrier = "sync.barrier : block;\n";
const std::string kRound = kWrite + kBarrier + kRead + kBarrier;

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int nth = 0; nth < count; ++nth) all += text;
  return all;
}

class AnalysisTest : public testing::Test {
 protected:
  /// Proves the bounds of a kernel whose blocks of 64 threads run `body`.
  Analysis& analyse(const std::string& body) {
    analysis_.reset();
    symbolic_.reset();
    const std::string text = R"(__co__ void k(f32 [M, 64] x, f32 [M, 64] &y, s32 n) {
      assert(M <= 1024 && n >= 0 && n <= 1024, "small");
      parallel row by M : block {
        shared f32 [64] s;
        shared f32 [1, 64] tile;
        parallel t by 64 : thread {
          mutable f32 v = x.at(row, t);
    )" + body + "} } }";
    compilation_ = frontend::compile(sources_, sources_.add("k.co", text), {});
    EXPECT_TRUE(compilation_.module.kernels.at(0).valid) << compilation_.findings.at(0).message;
    symbolic_.emplace(compilation_.module.kernels.at(0),
                      SolverOptions{.cancellation = {.token = stop_.get_token()}});
    return analysis_.emplace(*symbolic_, Requirements());
  }

  std::optional<std::string> why_it_may_race(const std::string& body) {
    Analysis& analysis = analyse(body);
    analysis.prove_concurrency();
    return analysis.why_not_proved(Property::Race);
  }

  /// The faulty kernel is suspected for its race, and its twin is proved.
  void expect_race(const std::string& faulty, const std::string& mended) {
    EXPECT_THAT(why_it_may_race(faulty), Optional(HasSubstr("does not race with"))) << faulty;
    EXPECT_EQ(why_it_may_race(mended), std::nullopt) << mended;
  }

  std::stop_source stop_;

 private:
  Sources sources_;
  frontend::Compilation compilation_;
  std::optional<SymbolicKernel> symbolic_;
  std::optional<Analysis> analysis_;
};

TEST_F(AnalysisTest, ComparesOnlyAccessesThatNoBarrierParts) {
  // All pairs together would be more than a proof may try.
  const std::string rounds = repeated(kRound, 100);
  expect_race(rounds + kWrite + kRead + kBarrier + rounds, rounds + rounds);
}

TEST_F(AnalysisTest, SeesEachMissingBarrier) {
  const std::string mended = repeated(kRound, 2) + kWrite;
  for (size_t at = mended.find(kBarrier); at != std::string::npos;
       at = mended.find(kBarrier, at + 1)) {
    expect_race(std::string(mended).erase(at, kBarrier.size()), mended);
  }
}

TEST_F(AnalysisTest, ABarrierThatMayNotRunPartsNothing) {
  for (const std::string head : {"if (n > 3) {\n", "foreach i in [n] {\n"}) {
    const std::string perhaps = head + kBarrier + "}\n";
    expect_race(kRound + kWrite + perhaps + kRead, kRound + kWrite + perhaps + kBarrier + kRead);
  }
}

TEST_F(AnalysisTest, ABarrierOfAWarpPartsNothing) {
  expect_race(kRound + kWrite + "sync.barrier : group;\n" + kRead, kRound + kRound);
}

TEST_F(AnalysisTest, ComparesAccessesAcrossIterations) {
  const auto loop = [](const std::string& body) { return "foreach i in [4] {\n" + body + "}\n"; };
  expect_race(loop(kWrite + kBarrier + kRead), loop(kRound));
  expect_race(kWrite + kBarrier + kRead + loop(kRound), kRound + loop(kRound));
  expect_race(loop(kBarrier + kWrite) + kRead, loop(kBarrier + kWrite) + kBarrier + kRead);
}

TEST_F(AnalysisTest, ABarrierDoesNotEndACopy) {
  const std::string copy = "f = dma.copy.async x.subspan(1, 64).at(row, 0) => tile;\n";
  const std::string use = "v = tile.at(0, 63 - t);\n";
  expect_race(copy + kBarrier + kBarrier + use + "wait f;\n", copy + "wait f;\n" + kBarrier + use);
}

TEST_F(AnalysisTest, ABarrierDoesNotOrderTwoBlocks) {
  const std::string store = "y.at(row, t) = v;\n" + kBarrier;
  expect_race(store + "v = y.at(0, 63 - t);\n", store + "v = y.at(row, 63 - t);\n");
}

TEST_F(AnalysisTest, ProvesNothingOnceCancelled) {
  stop_.request_stop();
  Analysis& analysis = analyse(kRound);
  analysis.prove_concurrency();
  for (const Property property : {Property::Bounds, Property::Divisibility, Property::Barrier,
                                  Property::Deadlock, Property::Race, Property::Uninit}) {
    EXPECT_THAT(analysis.why_not_proved(property), Optional(HasSubstr("time limit")));
  }
}

TEST_F(AnalysisTest, KeepsWhatWasProvedBeforeItWasCancelled) {
  Analysis& analysis = analyse(kRound);
  stop_.request_stop();
  analysis.prove_concurrency();
  EXPECT_EQ(analysis.why_not_proved(Property::Bounds), std::nullopt);
  for (const Property property :
       {Property::Barrier, Property::Deadlock, Property::Race, Property::Uninit}) {
    EXPECT_THAT(analysis.why_not_proved(property), Optional(HasSubstr("time limit")));
  }
}

TEST_F(AnalysisTest, InfersNoPreconditionFromACancelledTrial) {
  const Analysis& analysis = analyse("v = x.at(M / 8 + M, t);\n");
  ASSERT_FALSE(analysis.unproved_obligations().empty());
  stop_.request_stop();
  EXPECT_TRUE(infer_preconditions(analysis, {&analysis.unproved_obligations().front()}).empty());
}

}  // namespace
}  // namespace croq::verifier
