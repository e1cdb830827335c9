// `croq tune` crowns no kernel whose values are wrong or unknown.
#include <fmt/core.h>

#include <array>
#include <cstring>
#include <map>
#include <set>

#include "difftest/pack.h"
#include "tests/compiled/workshop.h"

namespace croq::driver::testing {
namespace {

using Verdicts = std::map<std::string, std::string>;

constexpr std::string_view kDoubles = "//@ ensures y[i] == 2 * x[i]\n";

/// Its 32 threads cover only half of a tile of 64.
constexpr std::string_view kHalf = R"(__co__ void k(global f32 [N] x, global f32 [N] y) {
  assert(N % V == 0 && N <= 16777216, "whole tiles");
  parallel b by N / V : block {
    shared f32 [V] tile;
    parallel t by 32 : thread {
      dma.copy x.subspan(V).at(b) => tile;
      if (t < V) { y.at(b * V + t) = tile.at(t) * 2.0f; }
    }
  }
}
)";

/// With `V` at 1, one block in the middle of a large grid does nothing.
constexpr std::string_view kGap = R"(__co__ void k(global f32 [N] x, global f32 [N] y) {
  assert(N % 256 == 0 && N <= 16777216, "whole tiles");
  parallel b by N / 256 : block {
    parallel t by 1 : thread {
      foreach j in [256] {
        i = b * 256 + j;
        if (V == 0 || b != 3000) { y.at(i) = x.at(i) * 2.0f; }
      }
    }
  }
}
)";

/// A softmax of 8 columns, which takes the maximum off only if `V` is odd.
constexpr std::string_view kSoftmax = R"(__co__ void k(global f32 [N, 8] x, global f32 [N, 8] y) {
  assert(N <= 65536, "indices must fit 32 bits");
  parallel r by N : block {
    parallel t by 1 : thread {
      mutable f32 top = x.at(r, 0);
      foreach j in [8] { top = __max(top, x.at(r, j)); }
      if (V % 2 == 0) { top = 0.0f; }
      mutable f32 total = 0.0f;
      foreach j in [8] { total += __exp(x.at(r, j) - top); }
      foreach j in [8] { y.at(r, j) = __exp(x.at(r, j) - top) / total; }
    }
  }
}
)";

/// `V` decides the shape of its input.
constexpr std::string_view kColumn = R"(__co__ void k(global f32 [N, V] x, global f32 [N] y) {
  assert(N <= 65536, "indices must fit 32 bits");
  parallel r by N : block { parallel t by 1 : thread { y.at(r) = x.at(r, 0); } }
}
)";

constexpr std::string_view kSegments =
    R"(//@ requires sorted(starts) && starts[0] == 0 && starts[8] == N
//@ requires y[i] == 0
//@ unset x[i] if i % 2 == 1
__co__ void k(global s32 [9] starts, global f32 [N] x, global f32 [N] y) {
  assert(N <= 16777216, "indices must fit 32 bits");
  parallel e by 8 : block {
    parallel t by 1 : thread {
      foreach j in [starts.at(e + 1) - starts.at(e)] {
        i = starts.at(e) + j;
        if (i % 2 == 0) { y.at(i) = x.at(i); }
      }
    }
  }
}
)";

template <typename Base>
class Values : public Base {
 protected:
  void write(int value, std::string_view contract, std::string_view body) {
    write_file(Base::kernel, fmt::format("#define V {}\n{}{}", value, contract, body));
  }

  Words tune(const std::string& size) const {
    return {"tune", Base::kernel, "--shape", "N=" + size, "--tree", Base::folder / "tree.db"};
  }

  /// By the value of `V`: the code, or else the verdict.
  Verdicts verdicts(const Words& words, const std::string& values) {
    listed = Base::json_of(words + Words{"--param", "V=" + values});
    Verdicts found;
    for (const nlohmann::json& one : listed.at("candidates"))
      found[one.at("parameters").at("V")] = one.value("code", one.value("verdict", ""));
    return found;
  }
  Verdicts dry(const std::string& values, const std::string& size = "4194304") {
    return verdicts(tune(size) + Words{"--dry-run"}, values);
  }

  /// The code and the reason, or else the verdict.
  std::string record(const Words& words, const std::string& path) {
    const Outcome outcome = invoke(words + Words{"--record", path, "--format", "json"});
    EXPECT_LE(outcome.status, 1) << outcome.err;
    const nlohmann::json edit = nlohmann::json::parse(outcome.out).at("candidates").back();
    return edit.value("code", edit.value("verdict", "")) + " " + edit.value("reason", "");
  }

  nlohmann::json listed;
};

using TuneValues = Values<Workshop>;
using TuneValuesOnDevice = Values<DeviceWorkshop>;
using ::testing::StartsWith;

TEST_F(TuneValues, HoldsCandidatesToTheContractOrTheFile) {
  for (const std::string_view contract : {kDoubles, std::string_view()}) {
    write(32, contract, kHalf);
    EXPECT_EQ(dry("16,32,64"),
              (Verdicts{{"16", "verified"}, {"32", "verified"}, {"64", "wrong-value"}}));
    EXPECT_THAT(listed.dump(), HasSubstr("a sample of the grid"));
  }
}

TEST_F(TuneValues, OnlyAContractCanSettleAWrongBaseline) {
  write(64, kDoubles, kHalf);
  EXPECT_EQ(dry("32,64"), (Verdicts{{"32", "verified"}, {"64", "wrong-value"}}));
  write(64, "", kHalf);
  EXPECT_EQ(dry("32,64", "1024"),
            (Verdicts{{"32", "values-not-compared"}, {"64", "work-skipped"}}));
}

TEST_F(TuneValues, BlamesOnlyTheNansThatACandidateBrings) {
  write(1, "", kSoftmax);
  EXPECT_EQ(dry("1,2,3", "64"),
            (Verdicts{{"1", "verified"}, {"2", "not-finite"}, {"3", "verified"}}));
  write(2, "", kSoftmax);
  EXPECT_EQ(dry("1,2,4", "64"),
            (Verdicts{{"1", "verified"}, {"2", "verified"}, {"4", "verified"}}));
}

TEST_F(TuneValues, OtherParametersNeedAContract) {
  write(2, "", kColumn);
  EXPECT_EQ(dry("2,4", "64").at("4"), "values-not-compared");
  EXPECT_EQ(
      verdicts(tune("64") + Words{"--dry-run", "--ensures", "y[i] == x[i, 0]"}, "2,4").at("4"),
      "verified");
}

TEST_F(TuneValues, AnEditCannotChooseItsContract) {
  write(32, kDoubles, kHalf);
  const auto edited = [&](std::string_view contract, std::string_view factor) {
    std::string body(kHalf);
    write_file(folder / "edit.co", fmt::format("#define V 32\n{}{}", contract,
                                               body.replace(body.find("2.0f"), 4, factor)));
    return record(tune("1024") + Words{"--dry-run"}, folder / "edit.co");
  };
  EXPECT_THAT(edited("", "4.0f * 0.5f"), StartsWith("verified"));
  EXPECT_THAT(edited("", "3.0f"), StartsWith("wrong-value"));
  EXPECT_THAT(edited("//@ ensures y[i] == 3 * x[i]\n", "3.0f"), StartsWith("wrong-value"));
  EXPECT_THAT(edited("//@ requires x[i] == 0\n", "3.0f"), StartsWith("values-not-compared"));
}

TEST_F(TuneValues, PacksVariedInputsAndTimesEvenOnes) {
  write(0, "", kSegments);
  ASSERT_EQ(invoke(tune("8000") + Words{"--pack", folder / "pack"}).status, 0);
  const std::vector<difftest::Case> cases =
      difftest::read_pack(folder / "pack").at(0).compiled_kernels.at(0).cases;
  std::set<uint64_t> seeds;
  for (const difftest::Case& work : cases) seeds.insert(work.scenario.seed);
  EXPECT_THAT(seeds, ::testing::IsSupersetOf({0, 1, 2, 3, 4}));
  std::array<int32_t, 9> starts{};
  ASSERT_EQ(cases.back().inputs[0].bytes.size(), sizeof starts);
  std::memcpy(starts.data(), cases.back().inputs[0].bytes.data(), sizeof starts);
  for (size_t at = 1; at < starts.size(); ++at) EXPECT_NEAR(starts[at] - starts[at - 1], 1000, 500);
}

TEST_F(TuneValuesOnDevice, DiffKeepsToTheContract) {
  write(0, "", kSegments);
  const Outcome outcome = invoke(Words{"diff", kernel} + target);
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  EXPECT_THAT(outcome.out, Not(HasSubstr("warning")));
}

TEST_F(TuneValuesOnDevice, SeesWhatOnlyTheTimedShapeShows) {
  write(0, "", kGap);
  EXPECT_EQ(verdicts(tune("4194304") + target, "0,1"),
            (Verdicts{{"0", "timed"}, {"1", "differs"}}));
  EXPECT_THAT(listed.dump(), HasSubstr("never writes 256 of"));
  write(1, kDoubles, kGap);
  EXPECT_EQ(verdicts(tune("4194304") + target, "0,1"),
            (Verdicts{{"0", "timed"}, {"1", "differs"}}));
}

TEST_F(TuneValuesOnDevice, CatchesWrongNativeEdits) {
  write(0, "", kGap);
  Words words = tune("4194304") + target;
  const auto edited = [&](std::string_view factor, const Words& more = {}) {
    return record(words + more, edited_export("edit.cu", "2.0f", factor));
  };
  EXPECT_THAT(edited("(i == 500000 ? 1.0f : 2.0f)"),
              HasSubstr("differs from the generated code in 1 of"));
  words = tune("1024") + target;
  EXPECT_THAT(edited("0.0f", {"--tolerance", "0.9"}), StartsWith("differs"));
  EXPECT_THAT(edited("2.02f", {"--tolerance", "0.1"}), StartsWith("differs"));
  EXPECT_THAT(edited("2.000001f", {"--tolerance", "0.1"}), StartsWith("timed"));
}

}  // namespace
}  // namespace croq::driver::testing
