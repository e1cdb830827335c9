#include "difftest/device_arithmetic.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "difftest/prepare.h"

namespace croq::difftest {
namespace {

using testing::HasSubstr;

Unit unit_for(std::string_view arch) {
  Unit unit{.path = "mm.co", .text = R"(
__co__ void mm(global f16 [16, 16] a, global f16 [8, 16] b, global f32 [16, 8] c) {
  parallel blk by 1 : block, w by 1 : group {
    acc = mma.fill.f32 0.0f;
    x = mma.load a;
    y = mma.load b;
    mma.row.row acc, x, y;
    mma.store acc, c;
  }
})"};
  unit.language.target = ir::find_target(arch);
  Sources sources;
  const ir::Module module =
      frontend::compile(sources, sources.add(unit.path, unit.text), unit.language).module;
  const ir::Kernel& kernel = module.kernels.at(0);
  const Stimulus stimulus = make_stimulus(kernel, {}, interp::make_arguments(kernel, {}, {}));
  unit.compiled_kernels.push_back(
      {.kernel = "mm",
       .cases = {
           interpret(kernel, stimulus, {.target = unit.language.target}, false).work.value()}});
  return unit;
}

std::vector<uint64_t> expected_of(const Unit& unit) {
  return unit.compiled_kernels.at(0).cases.at(0).outputs.at(0).hashes;
}

TEST(DeviceArithmetic, ReplacesThatOfTheTarget) {
  Unit unit = unit_for("sm_80");
  const auto ampere = expected_of(unit);
  expect_arithmetic_of("NVIDIA A10 (sm_86)", unit);
  EXPECT_EQ(expected_of(unit), ampere);
  expect_arithmetic_of("NVIDIA H200 (sm_90)", unit);
  EXPECT_NE(expected_of(unit), ampere);
  EXPECT_EQ(expected_of(unit), expected_of(unit_for("sm_90")));
  EXPECT_EQ(unit.compiled_kernels[0].unknown_arithmetic, "");
}

TEST(DeviceArithmetic, ThatIsUnknownMakesAMismatchIncomplete) {
  Unit unit = unit_for("sm_80");
  expect_arithmetic_of("NVIDIA B200 (sm_100)", unit);
  const CaseResult differs{.ending = Ending::Differs, .actual = std::string(512, 'x')};
  const Findings findings = report_on(unit, {{differs}}).findings;
  EXPECT_EQ(findings.at(0).code->finding_class, FindingClass::Unsupported);
  EXPECT_THAT(findings.at(0).message, HasSubstr("no model of the tensor cores of NVIDIA B200"));
}

}  // namespace
}  // namespace croq::difftest
