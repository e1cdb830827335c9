#include <filesystem>

#include "api/diff/skeleton.h"
#include "api/load.h"
#include "difftest/generate/generate.h"
#include "difftest/pack.h"
#include "ir/print.h"
#include "tests/compiled/workshop.h"

namespace croq::driver::testing {
namespace {

using Diff = Workshop;
using DiffOnDevice = DeviceWorkshop;

TEST_F(Diff, PacksSeveralShapesWithoutAToolkit) {
  const Outcome packed = invoke({"diff", source_path("corpus/kernels/transpose.co"), "--pack",
                                 folder / "pack", "--compile-later"});
  EXPECT_EQ(packed.status, 0) << packed.err;
  const difftest::CompiledKernel compiled =
      difftest::read_pack(folder / "pack").at(0).compiled_kernels.at(0);
  EXPECT_TRUE(compiled.rule.exact());
  const auto is_ragged = [](const difftest::Case& work) {
    return work.scenario.shape.at("N") % 32 != 0;
  };
  EXPECT_TRUE(std::ranges::any_of(compiled.cases, is_ragged));
  EXPECT_FALSE(std::ranges::all_of(compiled.cases, is_ragged));
  for (const difftest::Case& work : compiled.cases) EXPECT_EQ(work.outputs.at(0).values, "");
}

TEST_F(Diff, LeavesOutAKernelThatTheInterpreterFaults) {
  const Outcome packed = invoke({"diff", kernel, "-D", "TILE=256", "--shape", "N=512", "--pack",
                                 folder / "pack", "--compile-later"});
  EXPECT_EQ(packed.status, 1);
  EXPECT_THAT(packed.out, AllOf(HasSubstr("[index-out-of-bounds]"), HasSubstr("Packed 0 kernels")));
}

TEST_F(Diff, SamplesALargeShape) {
  invoke({"diff", kernel, "--shape", "N=1048576", "--sample", "--pack", folder / "pack",
          "--compile-later"});
  const auto cases = difftest::read_pack(folder / "pack").at(0).compiled_kernels.at(0).cases;
  EXPECT_FALSE(cases.front().outputs.at(0).sampled);
  EXPECT_EQ(cases.back().outputs.at(0).sample.size(), 64);
  EXPECT_EQ(cases.back().outputs.at(0).sample.back(), 1048575);
}

TEST_F(Diff, DrawsValidSparseMetadata) {
  invoke({"diff", source_path("corpus/legacy/sparse.co"), "--shape", "M=64,N=64,K=64", "--pack",
          folder / "pack", "--compile-later"});
  const auto inputs =
      difftest::read_pack(folder / "pack").at(0).compiled_kernels.at(0).cases.at(0).inputs;
  const auto metadata =
      std::ranges::find(inputs, difftest::Input::Kind::Stored, &difftest::Input::kind);
  ASSERT_NE(metadata, inputs.end());
  for (const unsigned char byte : metadata->bytes) {
    ASSERT_TRUE((byte & 3) < (byte >> 2 & 3) && (byte >> 4 & 3) < byte >> 6);
  }
}

TEST_F(Diff, ChoosesShapesWithoutTheCodeThatComputesValues) {
  const api::LoadedFile file =
      api::load_text("k.co", R"(__co__ void k(global s32 [N] x, global s32 [N] y) {
  parallel t by N : thread {
    mutable s32 value = x.at(t);
    mutable s32 place = t;
    foreach n in [3] { if (value > 111) { break; } value *= 222; }
    if (t > 333) { place = 0; }
    y.at(place) = value + 444;
  }
})",
                     {});
  EXPECT_THAT(ir::to_string(api::skeleton_of(file.module.kernels.at(0))),
              AllOf(Not(::testing::ContainsRegex("111|222|444")), HasSubstr("333")));
}

TEST_F(Diff, SaysWhatIsMissing) {
  const nlohmann::json abilities = json_of({"doctor"}).at("abilities");
  if (abilities.at("cuda-device").at("works")) GTEST_SKIP() << "there is a GPU";
  const Outcome outcome = invoke({"diff", kernel});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, AllOf(::testing::ContainsRegex("NVIDIA|nvcc"), HasSubstr("--pack")));
}

TEST_F(Diff, RefusesBadRequests) {
  const Words pack = {"diff", kernel, "--compile-later", "--pack", folder / "pack"};
  for (const Words& words :
       {pack + Words{"--shard", "0/2"}, pack + Words{"--tolerance", "nan"},
        pack + Words{"--launches", "0"}, pack + Words{"--native", folder / "absent.cu"},
        pack + Words{"--shape", "Q=1"}, Words{"diff", kernel, "--compile-later"},
        Words{"diff", kernel, "--compile-later", "--pack", folder.path()}}) {
    EXPECT_EQ(invoke(words).status, 2) << words.back();
  }
  EXPECT_FALSE(std::filesystem::exists(folder / "pack"));
}

TEST_F(Diff, RefusesAChangedSignature) {
  std::string source = invoke({"export", kernel}).out;
  EXPECT_THAT(source, AllOf(Not(HasSubstr("#include <croq/")), Not(HasSubstr("#line"))));
  write_file(folder / "k.cu", source.replace(source.find("f32 [N] y)\""), 3, "f16"));
  const Outcome outcome = invoke(
      {"diff", kernel, "--native", folder / "k.cu", "--compile-later", "--pack", folder / "pack"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("must list \"void mirror(f32 [N] x, f32 [N] y)\""));
}

TEST_F(Diff, ExportsOnlyWhatVerifies) {
  const Outcome outcome = invoke({"export", kernel, "-D", "TILE=256"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
}

TEST_F(DiffOnDevice, PassesARightEditAndCatchesAWrongOne) {
  const Words diff = Words{"diff", kernel, "--shape", "N=512"} + target;
  const Outcome right =
      invoke(diff + Words{"--native", edited_export("right.cu", "3.25f", "(13.0f / 4)")});
  EXPECT_EQ(right.status, 0) << right.out << right.err;
  EXPECT_THAT(right.out,
              ::testing::ContainsRegex("right.cu at N=512: agrees bit for bit, in .* ms"));

  const std::string edit = edited_export("wrong.cu", "3.25f", "3.2501f");
  const Outcome wrong = invoke(diff + Words{"--native", edit});
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.out, AllOf(HasSubstr("mirror.co:14:"), HasSubstr("[result-differs]"),
                               HasSubstr("--tolerance"), HasSubstr("mirror at N=512: agrees")));
  EXPECT_EQ(invoke(diff + Words{"--native", edit, "--tolerance", "1e-4"}).status, 0);
}

TEST_F(DiffOnDevice, AgreesOnGeneratedKernels) {
  invoke({"generate", "--count", "10", "-o", folder / "random.co"});
  const Outcome outcome = invoke(Words{"diff", folder / "random.co"} + target);
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

class Generated : public Workshop, public ::testing::WithParamInterface<const char*> {};

TEST_P(Generated, KernelsBreakNoRule) {
  invoke({"generate", "--count", "150", "--arch", GetParam(), "-o", kernel});
  const Outcome outcome = invoke({"check", kernel, "--arch", GetParam(), "--strict"});
  EXPECT_EQ(outcome.status, 0) << outcome.out;
}

INSTANTIATE_TEST_SUITE_P(Architectures, Generated, ::testing::Values("sm_80", "sm_90a"));

/// Scalar kernels can take the solver long, and are left to `croq diff`.
TEST_F(Diff, GeneratedTileKernelsVerify) {
  std::string text;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const std::string one = difftest::generate_kernel(seed, ir::default_target());
    if (one.find(" scalar_") == std::string::npos) text += one;
  }
  write_file(kernel, text);
  const Outcome outcome = invoke({"verify", kernel, "--strict"});
  EXPECT_EQ(outcome.status, 0) << outcome.out;
}

TEST_F(Diff, AGeneratedKernelDependsOnItsSeedAlone) {
  EXPECT_THAT(invoke({"generate", "--count", "3", "--seed", "5"}).out,
              ::testing::EndsWith(difftest::generate_kernel(7, ir::default_target())));
}

}  // namespace
}  // namespace croq::driver::testing
