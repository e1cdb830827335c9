#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "api/load.h"
#include "interp/run.h"
#include "ir/validate.h"
#include "support/codes/fault.h"
#include "support/error.h"
#include "support/system/files.h"
#include "verdict/verify.h"
#include "verifier/analysis.h"

namespace croq::verdict {
namespace {

using testing::HasSubstr;

/// Right only when N is a multiple of 64.
constexpr std::string_view kUnguarded = R"(
__co__ auto copy_rows(f32 [M, N] x) {
  assert(M >= 3, "three rows or more");
  f32 [M, N] y;
  parallel r by M : block {
    parallel t by 64 : thread {
      foreach k in [cdiv(N, 64)] { y.at(r, k * 64 + t) = x.at(r, k * 64 + t); }
    }
  }
  return y;
})";

class PipelineTest : public testing::Test {
 protected:
  Options options_;
  api::LoadedFile file_ = api::load_text("k.co", kUnguarded, {});
  const ir::Kernel& kernel_ = *file_.only_kernel();
};

TEST_F(PipelineTest, ChoosesTheSmallestShapeThatRunsEveryLoopTwice) {
  const std::vector<Scenario> scenarios = choose_scenarios(kernel_, options_, 8);
  EXPECT_EQ(describe_shape(scenarios.front()), "M=3 N=128");
  for (const Scenario& scenario : scenarios) {
    EXPECT_TRUE(interp::run(kernel_, scenario, {}).findings.empty()) << describe_shape(scenario);
  }
}

TEST_F(PipelineTest, KeepsTheDimensionsThatWereGiven) {
  options_.inputs.scenario.shape = {{"M", 7}};
  for (const Scenario& scenario : choose_scenarios(kernel_, options_, 4)) {
    EXPECT_EQ(scenario.shape.at("M"), 7);
  }
}

TEST_F(PipelineTest, RefusesAnUnknownDimensionAndReportsABrokenAssert) {
  options_.inputs.scenario.shape = {{"Q", 7}};
  EXPECT_THROW(verify_kernel(file_.report, kernel_, options_), UsageError);
  options_.inputs.scenario.shape = {{"M", 2}, {"N", 64}};
  verify_kernel(file_.report, kernel_, options_);
  EXPECT_EQ(file_.report.findings.at(0).code, &codes::kAssertFailed);
}

TEST_F(PipelineTest, TheGuardedKernelRefusesWhatTheProofsDoNotCover) {
  const GuardedKernel guarded = guard_kernel(kernel_, options_);
  EXPECT_TRUE(guarded.bounds_proved);
  EXPECT_TRUE(ir::validate(guarded.kernel).empty());
  EXPECT_TRUE(interp::run(guarded.kernel, {.shape = {{"M", 3}, {"N", 64}}}, {}).findings.empty());
  const Findings refused =
      interp::run(guarded.kernel, {.shape = {{"M", 3}, {"N", 65}}}, {}).findings;
  EXPECT_THAT(refused.at(0).message, HasSubstr("N % 64 == 0"));
}

TEST_F(PipelineTest, WritesEachQueryWithItsAnswer) {
  const TemporaryDirectory folder;
  options_.smt_directory = folder.path();
  verify_kernel(file_.report, kernel_, options_);
  int refuted = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    const std::string text = read_file(entry.path(), api::kMaxSourceBytes);
    EXPECT_THAT(text, HasSubstr("(check-sat)"));
    refuted += text.starts_with("; race: unsat") ? 1 : 0;
  }
  EXPECT_GT(refuted, 0);
}

TEST_F(PipelineTest, ASolverWithNoBudgetProvesNothingThatNeedsIt) {
  verifier::SymbolicKernel symbolic(kernel_, {.task_budget = 0});
  verifier::Analysis analysis(symbolic, symbolic.regularity());
  analysis.prove_concurrency();
  EXPECT_THAT(analysis.why_not_proved(Property::Race).value_or(""), HasSubstr("ran out of budget"));
}

}  // namespace
}  // namespace croq::verdict
