#include <cstring>
#include <filesystem>
#include <set>

#include "difftest/pack.h"
#include "support/source.h"
#include "support/system/process.h"
#include "tests/compiled/workshop.h"

namespace croq::driver::testing {
namespace {

template <typename Base>
class Tuning : public Base {
 protected:
  const Words tree = {"--tree", Base::folder / "tree.db"};
  const Words tune = Words{"tune", Base::kernel, "--shape", "N=1024"} + tree;
  const Words search = tune + Words{"--param", "TILE=32..256x2", "--param", "SYNC=0,1"};
  const Words show = Words{"tree", Base::kernel} + tree;

  /// Such as "TILE=64 SYNC=0: race-threads".
  std::set<std::string> verdicts() {
    std::set<std::string> found;
    const nlohmann::json listed = Base::json_of(show);
    for (const nlohmann::json& candidate : listed.at("candidates")) {
      const nlohmann::json& values = candidate.at("parameters");
      found.insert("TILE=" + values.value("TILE", "") + " SYNC=" + values.value("SYNC", "") + ": " +
                   candidate.value("code", candidate.value("verdict", "")));
    }
    return found;
  }
};

using Tune = Tuning<Workshop>;
using TuneOnDevice = Tuning<DeviceWorkshop>;
using ::testing::IsSupersetOf;

TEST_F(Tune, DropsBrokenCandidatesWithTheirReason) {
  const Outcome outcome = invoke(search + Words{"--dry-run"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("8 candidates: 3 verified, 5 dropped"));
  EXPECT_THAT(verdicts(), IsSupersetOf({"TILE=128 SYNC=1: verified", "TILE=64 SYNC=0: race-threads",
                                        "TILE=256 SYNC=1: index-out-of-bounds"}));
}

TEST_F(Tune, KeepsToItsBudgetAndRepeatsNothing) {
  const auto candidates = [&](const Words& words) {
    return json_of(words + Words{"--dry-run"}).at("candidates");
  };
  const nlohmann::json first = candidates(search + Words{"--budget", "3"});
  ASSERT_EQ(first.size(), 3);
  EXPECT_EQ(candidates(search + Words{"--budget", "3"}), first);
  EXPECT_EQ(candidates(search + Words{"--budget", "100"}).at(2), first[2]);
  EXPECT_EQ(candidates(tune + Words{"--param", "TILE=32,64"}).size(), 2);
  EXPECT_EQ(json_of(show).at("candidates").size(), 8);
}

TEST_F(Tune, ResumesAfterBeingKilled) {
  const Words words = search + Words{"--dry-run"};
  for (const int milliseconds : {60, 150, 400}) {
    run_process({.arguments = Words{CROQ_BINARY_DIR "/bin/croq"} + words,
                 .timeout = std::chrono::milliseconds(milliseconds)});
  }
  EXPECT_THAT(invoke(words).out, HasSubstr("8 candidates: 3 verified, 5 dropped"));
  EXPECT_EQ(verdicts().size(), 8);
}

TEST_F(Tune, PacksOnlyWhatVerifiesAndReadsResultsBack) {
  const std::string pack = folder / "pack";
  EXPECT_THAT(invoke(search + Words{"--pack", pack}).out, HasSubstr("Packed 3 candidates"));
  const std::vector<difftest::Unit> units = difftest::read_pack(pack);
  ASSERT_EQ(units.size(), 3);
  EXPECT_TRUE(units[0].compiled_kernels.at(0).cases.back().timed);
  using enum difftest::Ending;
  const std::vector<difftest::Measurement> results = {{units[0].tag, Agrees, "", 2, "a card"},
                                                      {units[1].tag, Hung, "it hung", 0, "a card"},
                                                      {units[2].tag, Agrees, "", 0.5, "a card"}};
  difftest::write_results(difftest::default_results_path(pack), results);
  const Words read_back = Words{"tune", kernel, "--results", pack} + tree;
  EXPECT_THAT(invoke(read_back).out,
              AllOf(HasSubstr("2 timed, 5 dropped, 1 failed"), HasSubstr("4.00")));

  const std::string best = json_of(show).at("best").dump();
  const std::string tile = units[2].language.overrides.at(1).substr(std::strlen("TILE="));
  EXPECT_THAT(invoke(show + Words{"--restore", best}).out,
              HasSubstr("#define TILE " + tile + "\n"));
  EXPECT_THAT(invoke(show + Words{"--compare", "1," + best}).out,
              AllOf(HasSubstr("4.000 times the speed"), HasSubstr("-#define TILE 32")));

  difftest::write_results(folder / "foreign.json",
                          std::array{difftest::Measurement{"other", Agrees}});
  EXPECT_EQ(invoke(Words{"tune", kernel, "--results", folder / "foreign.json"} + tree).status, 2);
}

TEST_F(Tune, RecordsAnEditedKernel) {
  std::string text(kMirror);
  write_file(folder / "racy.co", text.replace(text.find("SYNC 1"), 6, "SYNC 0"));
  const Outcome outcome =
      invoke(tune + Words{"--dry-run", "--record", folder / "racy.co", "--note", "no barrier"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(invoke(show).out, HasSubstr("\n  #2 \"no barrier\": dropped: line "));
  EXPECT_EQ(invoke(show + Words{"--restore", "2"}).out, text);
}

TEST_F(Tune, RefusesBadRequests) {
  for (const Words& words : {tune + Words{"--dry-run", "--param", "TILES=1"},
                             search + Words{"--dry-run", "--budget", "soon"},
                             search + Words{"--dry-run", "--format", "sarif"},
                             Words{"tune", kernel, "--pack", folder / "pack"} + tree, show}) {
    EXPECT_EQ(invoke(words).status, 2) << words.back();
  }
  EXPECT_FALSE(std::filesystem::exists(tree[1]));
}

TEST_F(TuneOnDevice, TimesCandidatesAndNativeEdits) {
  const Outcome outcome = invoke(tune + target + Words{"--param", "TILE=32,128,256"});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("2 timed, 1 dropped"), HasSubstr("Best so far")))
      << outcome.err;
  const Words record = tune + target + Words{"--record"};
  EXPECT_EQ(invoke(record + Words{edited_export("right.cu", "3.25f", "(13.0f / 4)")}).status, 0);
  EXPECT_EQ(invoke(record + Words{edited_export("wrong.cu", "3.25f", "3.5f")}).status, 1);
  EXPECT_THAT(invoke(show).out,
              ::testing::ContainsRegex("#4 native[^\n]* ms\n  #5 native[^\n]*differs"));
}

TEST_F(Tune, BuildsTheBestCandidateOfEachShapeAsAVariant) {
  for (const auto& [shape, winner] : {std::pair("N=256", "TILE=64"), {"N=4096", "TILE=128"}}) {
    const std::string pack = folder / shape;
    invoke(Words{"tune", kernel, "--shape", shape, "--param", "TILE=32..128x2", "--pack", pack} +
           tree);
    std::vector<difftest::Measurement> results;
    for (const difftest::Unit& unit : difftest::read_pack(pack)) {
      const bool wins = std::ranges::count(unit.language.overrides, winner) > 0;
      results.push_back({unit.tag, difftest::Ending::Agrees, "", wins ? 1.0 : 2.0, "a card"});
    }
    difftest::write_results(difftest::default_results_path(pack), results);
    EXPECT_EQ(invoke(Words{"tune", kernel, "--results", pack} + tree).status, 0);
  }
  const Outcome built = invoke({"build", kernel, "--tuned", tree[1]});
  EXPECT_EQ(
      built.out,
      invoke({"build", kernel, "--variant", "N=256:TILE=64", "--variant", "N=4096:TILE=128"}).out);
  EXPECT_THAT(built.out, AllOf(HasSubstr("variant1, {4096}"), HasSubstr("variant2, {256}")))
      << built.err;
  EXPECT_EQ(invoke({"build", kernel, "--tuned", tree[1], "--fast-math"}).status, 2);
}

TEST_F(Tune, RefusesBadVariants) {
  for (const auto& [variant, cause] : {std::pair("N=256", "needs a shape and macros"),
                                       {"M=256:TILE=64", "must give N"},
                                       {"N=256:TILES=64", "never mentions"},
                                       {"N=256:TILE=(", "has errors"}}) {
    EXPECT_THAT(invoke({"build", kernel, "--variant", variant}).err, HasSubstr(cause));
  }
  EXPECT_THAT(invoke({"build", kernel, "--variant", "N=256:TILE=64", "--no-verify"}).err,
              HasSubstr("entry checks"));
}

TEST_F(Tune, InspectsTheInputsThatItIsGiven) {
  write_file(kernel,
             "__co__ void k(global s32 [1] n, global s32 [1] m, global f32 [8] y) {\n"
             "  parallel t by 8 { if (t < n.at(0)) { y.at(t) = 1.0f; } }\n  m.at(0) = 3;\n}\n");
  ASSERT_EQ(invoke({"run", kernel, "--out", folder / "out"}).status, 0);
  const nlohmann::json report = json_of({"inspect", kernel, "--arg", "n=" + folder / "out/m.npy"});
  EXPECT_EQ(report.at("lines").at(0).at("global_bytes_written"), 12);
}

TEST_F(Tune, InspectsLinesAtBothLevels) {
  const nlohmann::json report = json_of({"inspect", kernel, "--shape", "N=256", "--show-native"});
  EXPECT_EQ(report.at("arithmetic_intensity"), 0.125);
  const auto line = std::ranges::find(report.at("lines"), 14, [](const auto& entry) {
    return entry.at("line").template get<int>();
  });
  ASSERT_NE(line, report.at("lines").end());
  EXPECT_EQ(line->at("global_bytes_written"), 1024);
  const Outcome exported = invoke({"export", kernel});
  const SourceFile source("", exported.out);
  EXPECT_EQ(source.line(line->at("native_lines")[0][0]), line->at("native")[0].get<std::string>());
  if (report.at("gaps").empty()) {
    EXPECT_GT(report.at("launches")[0].at("registers"), 0);
  }
}

}  // namespace
}  // namespace croq::driver::testing
