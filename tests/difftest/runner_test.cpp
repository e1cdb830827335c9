#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>

#include "difftest/explain.h"
#include "difftest/gpu_cli.h"
#include "difftest/runner/supervisor.h"
#include "support/render/render.h"
#include "support/system/process.h"
#include "tests/difftest/fixture.h"

namespace croq::difftest {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string report_of(const Unit& unit, const RunSettings& settings = {}) {
  return render_text(report_on(unit, run_units({&unit, 1}, settings)[0]), {});
}

std::string report_of(const std::string& name) { return report_of(fixture_unit(name)); }

struct Answer {
  int status;
  std::string text;
};

Answer croq_gpu(const std::vector<std::string>& words) {
  std::ostringstream out;
  const int status = run_gpu_cli(words, out, out, false);
  return {status, out.str()};
}

TEST(Runner, PassesWhatAgrees) {
  EXPECT_EQ(report_of("right"),
            "right at M=4 N=9: agrees bit for bit\nright at M=4 N=100: agrees bit for bit\n");
}

TEST(Runner, TracesAWrongElementToItsLineAndThread) {
  EXPECT_THAT(
      report_of("wrong"),
      AllOf(HasSubstr("wrong.co:4:"), HasSubstr("4 of 36 elements of `y` differ, at [2, 5..8]"),
            HasSubstr("y[2, 5] is written by thread 5 of block (row = 2)"),
            HasSubstr("[result-differs]"), Not(HasSubstr("N=100"))));
}

TEST(Runner, FallsBackOnTilesWhenTheSourceNoLongerGivesTheHashes) {
  Unit unit = fixture_unit("wrong");
  unit.text.replace(unit.text.find("2.0f"), 4, "3.0f");
  EXPECT_THAT(report_of(unit), HasSubstr("1 of 1 tile of `y` differ"));
}

TEST(Runner, IsExactUnlessARuleSaysWhyNot) {
  EXPECT_THAT(report_of("rounded"), HasSubstr("36 of 36 elements of `y` differ"));
  const Rule loose{.relative = 1e-5, .reason = "it is rounded"};
  EXPECT_THAT(report_of(fixture_unit("rounded", loose)),
              HasSubstr("agrees within 1e-05, as it is rounded (largest error 1"));
  EXPECT_THAT(report_of(fixture_unit("wrong", loose)), HasSubstr("they must agree within 1e-05"));
}

TEST(Runner, SeesPoisonGuardsAndInputs) {
  EXPECT_THAT(report_of("skips"), HasSubstr("differ (3 never written), at [3, 6..8]"));
  EXPECT_THAT(report_of("overruns"),
              AllOf(HasSubstr("wrote up to 8 bytes past the end"), HasSubstr("[stray-write]")));
  EXPECT_THAT(report_of("scribbles"), HasSubstr("wrote to `x`, which the kernel only reads"));
}

TEST(Runner, CatchesAResultThatVaries) {
  EXPECT_THAT(report_of("varies"), AllOf(HasSubstr("launch 3 went wrong after 2 that agreed"),
                                         HasSubstr("[result-varies]")));
}

TEST(Runner, GoesOnAfterAHangOrACrash) {
  std::vector<Unit> units;
  for (const char* name : {"hangs", "right", "crashes", "right", "exits", "refuses", "right"}) {
    units.push_back(fixture_unit(name));
  }
  units[0].compiled_kernels[0].cases[0].timed = true;
  std::vector<Ending> endings;
  const auto all_results = run_units(units, {.launch_seconds = 2});
  EXPECT_THAT(render_text(report_on(units[0], all_results[0]), {}), HasSubstr("[launch-hung]"));
  EXPECT_THAT(render_text(report_on(units[2], all_results[2]), {}), HasSubstr("[launch-failed]"));
  for (const UnitResults& results : all_results) {
    endings.push_back(results[0][0].ending);
    EXPECT_EQ(results[0][1].ending,
              endings.back() == Ending::Agrees ? Ending::Agrees : Ending::NotRun);
  }
  using enum Ending;
  EXPECT_THAT(endings, testing::ElementsAre(Hung, Agrees, Failed, Agrees, Failed, Failed, Agrees));
}

TEST(Runner, RefusesAnotherSignatureOrAnUnloadableLibrary) {
  Unit unit = fixture_unit("right");
  unit.compiled_kernels[0].signature = "void (s32 n)";
  EXPECT_THAT(report_of(unit), HasSubstr("but the kernel is `void (s32 n)`"));
  unit.libraries[0].bytes = "not a library";
  EXPECT_THAT(report_of(unit), AllOf(HasSubstr("cannot be loaded"), HasSubstr("[unsupported]")));
}

TEST(Runner, NeverPassesWhatItHadNoTimeFor) {
  EXPECT_THAT(report_of(fixture_unit("right"),
                        {.cancellation = {.deadline = std::chrono::steady_clock::now()}}),
              AllOf(HasSubstr("[limit-reached]"), Not(HasSubstr("agrees"))));
}

TEST(CroqGpu, ReportsInEachFormatAndByShard) {
  const TemporaryDirectory pack;
  write_pack(pack.path(), std::array{fixture_unit("right"), fixture_unit("wrong")});
  const Answer whole = croq_gpu({pack.path()});
  EXPECT_EQ(whole.status, 1);
  EXPECT_THAT(whole.text, HasSubstr("1 bit for bit, 0 within a bound, 1 wrong, 0 incomplete"));
  EXPECT_EQ(croq_gpu({pack.path(), "--shard", "1/2"}).status, 0);
  EXPECT_THAT(croq_gpu({pack.path(), "--shard", "2/2", "--format", "junit"}).text,
              AllOf(HasSubstr("failures=\"1\""), Not(HasSubstr("right"))));
  EXPECT_THAT(croq_gpu({pack.path(), "--format", "json"}).text,
              AllOf(HasSubstr("\"agrees\": true"), HasSubstr("\"class\": \"mismatch\"")));
  EXPECT_EQ(croq_gpu({pack.path(), "--shard", "3/2"}).status, 2);
  EXPECT_EQ(croq_gpu({pack / "absent"}).status, 2);
}

TEST(CroqGpu, WritesTheTimesOfTaggedUnits) {
  std::vector<Unit> units;
  for (const char* name : {"right", "slow", "wrong"}) {
    units.push_back(fixture_unit(name));
    units.back().tag = name;
    units.back().compiled_kernels[0].cases.back().timed = true;
  }
  const TemporaryDirectory pack;
  write_pack(pack.path(), units);
  EXPECT_EQ(croq_gpu({pack.path()}).status, 1);
  const std::vector<Measurement> results = read_results(pack.path());
  ASSERT_EQ(results.size(), 3);
  EXPECT_GT(results[0].milliseconds, 0);
  EXPECT_GE(results[1].milliseconds, 2);
  EXPECT_EQ(results[2].ending, Ending::Differs);
  EXPECT_EQ(results[2].milliseconds, 0);
}

TEST(CroqGpu, NeedsOnlyTheCLibrary) {
  const std::string libraries =
      run_process({.arguments = {find_runner()}, .environment = {"LD_TRACE_LOADED_OBJECTS=1"}})
          .output;
  EXPECT_THAT(libraries, HasSubstr("libc.so"));
  // A sanitizer's runtime brings libraries of its own.
  if (::dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace") != nullptr) return;
  for (const char* name : {"z3", "LLVM", "fmt", "stdc++", "libz.", "sqlite", "cuda"}) {
    EXPECT_THAT(libraries, Not(HasSubstr(name)));
  }
}

}  // namespace
}  // namespace croq::difftest
