// The checks that are generated for `requires` must refuse just the inputs that the interpreter's
// own evaluator refuses. They are run in the interpreter, so a stray read or a race in them shows.
#include "codegen/contract_checks.h"

#include <gmock/gmock.h>

#include <random>

#include "api/load.h"
#include "interp/contract/entry.h"
#include "ir/validate.h"
#include "support/codes/fault.h"

namespace croq::codegen {
namespace {

constexpr int kDraws = 60;

/// Few values, so that each clause is both met and broken.
void draw(const interp::Tensor& tensor, std::mt19937& random) {
  for (int64_t at = 0; at < tensor.size(); ++at) {
    const auto small = static_cast<int64_t>(random() % 5) - 1;
    interp::Scalar value{small};
    if (ir::is_float(tensor.type)) value.real = static_cast<double>(small) / 3;
    if (ir::is_float(tensor.type) && random() % 16 == 0) value.real = NAN;
    if (tensor.type == ir::Type::S64 && random() % 4 == 0) value.integer = INT64_MAX;
    interp::write_element(tensor.type, tensor.element(at), value);
  }
}

api::LoadedFile load(const std::string& clauses, const std::string& body = "") {
  return api::load_text("k.co",
                        "//@ " + clauses +
                            "\n__co__ void k(s32 [N] a, s32 [N, 2] b, f32 [N] p, u64 [N] h, s64 "
                            "[N] w) {\n" +
                            body + "}\n",
                        {});
}

class ContractChecks : public testing::TestWithParam<const char*> {};

TEST_P(ContractChecks, RefuseWhatTheEvaluatorRefuses) {
  const api::LoadedFile file = load(GetParam());
  const ir::Kernel* kernel = file.only_kernel();
  ASSERT_NE(kernel, nullptr) << file.report.findings.at(0).message;
  const ir::Target& target = *ir::find_target("cpu");
  ir::Kernel checked = optimise(with_contract_checks(*kernel, target, RuntimeChecks::All), target);
  ASSERT_THAT(ir::validate(checked), testing::IsEmpty());
  checked.contract.reset();

  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int refused = 0;
  for (int nth = 0; nth < kDraws; ++nth) {
    const auto arguments = interp::make_arguments(checked, {.shape = {{"N", 1 + nth % 3}}}, {});
    for (const interp::Argument& argument : arguments) draw(argument.tensor, random);
    const interp::CallValues values(*kernel, arguments);
    interp::ContractEvaluator evaluator(*kernel, values);
    const bool is_broken = std::ranges::any_of(
        kernel->contract->requirements,
        [&](const ir::Clause& clause) { return interp::breach_of(evaluator, clause).has_value(); });
    const Findings findings = interp::run(checked, arguments, {.target = &target}).findings;
    ASSERT_EQ(!findings.empty(), is_broken) << nth << (is_broken ? "" : findings[0].message);
    for (const Finding& finding : findings) {
      EXPECT_THAT(finding.code, testing::AnyOf(&codes::kAssertFailed, &codes::kContractUndefined))
          << finding.message;
    }
    refused += is_broken ? 1 : 0;
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, kDraws);
}

INSTANTIATE_TEST_SUITE_P(
    Clauses, ContractChecks,
    testing::Values("requires 0 <= a[i] < N", "requires sorted(a) && a[N - 1] > 0",
                    "requires b[i, j] != 2", "requires for i < N if a[i] >= 0: b[a[i], 1] >= 0",
                    "requires for i < N, b[i, 0] <= r < b[i, 1]: a[r] != 0",
                    "requires for 1 <= i < a[0]: a[i] >= 0", "requires a[i] < 0 || 6 / a[i] >= 2",
                    "requires (a[i] > 1 ? b[i, 0] : cdiv(b[i, 1], 2)) % 2 == 0",
                    "requires ((1 << a[i]) & ~b[i, 0]) != 0", "requires distinct(a)",
                    "requires distinct(b, -1)", "requires distinct(p)", "requires distinct(h, 0)",
                    "requires distinct(a) || a[0] == 3", "requires sum(k < N: a[k]) <= N",
                    "requires a[i] <= max(k < i: b[k, 0]) || i == 0",
                    "requires b[i, j] <= sum(k < 2: b[i, k])",
                    "let room[i] = sum(k < i: a[k])\n//@ requires for i < N: room[i + 1] + "
                    "room[room[1] * 0] >= 1",
                    "requires sum(k < N: p[k] * 3) == N", "requires max(k < N: p[k]) < 0.9",
                    "requires erf(p[i]) < 0.6", "requires exp2(p[i]) > log2(a[i] + 2.0)",
                    "requires p[i] % 0.5 < 0.2", "requires h[i] > a[i]", "requires h[i] % 7 < 2",
                    "requires w[i] + 2 < 5", "requires w[i] * 4 <= 8",
                    "requires for i < N: i * i < 4"));

bool has_checks(const api::LoadedFile& file, RuntimeChecks level) {
  const ir::Kernel& kernel = *file.only_kernel();
  return with_contract_checks(kernel, ir::default_target(), level).body != kernel.body;
}

TEST(ContractLevels, OnlyAllReadsData) {
  EXPECT_FALSE(has_checks(load("requires sorted(a)"), RuntimeChecks::Entry));
  EXPECT_TRUE(has_checks(load("requires for i < N: i < 9"), RuntimeChecks::Entry));
  EXPECT_FALSE(has_checks(load("requires for i < N: i < 9"), RuntimeChecks::None));
  EXPECT_FALSE(has_checks(load("requires N < 9"), RuntimeChecks::All));
}

TEST(ContractLevels, AnAssertOfTheHostIsRepeatedOnlyIfItComesTooLate) {
  const std::string check = "foreach i in [N] { assert(a.at(i) == 0, \"zero\"); }\n";
  const std::string launch = "parallel i by N : block { p.at(i) = p.at(a.at(i) + i); }\n";
  EXPECT_FALSE(has_checks(load("requires N < 9", check + launch), RuntimeChecks::All));
  EXPECT_TRUE(has_checks(load("requires N < 9", launch + check), RuntimeChecks::All));
}

}  // namespace
}  // namespace croq::codegen
