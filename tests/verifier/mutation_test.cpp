// The guard against false proofs. Each mutant of a correct kernel is given to the proofs alone,
// with no run to overrule them, and then run on many small shapes. No property that was proved may
// fail. CROQ_MUTANTS sets the number of mutants, CROQ_MUTANT_SEED the first seed, and
// CROQ_MUTANT_FILES a folder of kernels to use instead of the project's.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "api/load.h"
#include "support/system/files.h"
#include "tests/verifier/mutation_setup.h"
#include "tests/verifier/mutator.h"
#include "verdict/runner.h"

namespace croq::verifier {
namespace {

constexpr int64_t kQuickMutants = 80;
constexpr size_t kChosenShapes = 10;
constexpr int kRandomShapes = 6;

std::vector<Scenario> shapes_for(const Analysis& analysis, uint64_t seed) {
  const std::optional<Scenario> typical = typical_scenario(analysis);
  if (!typical) return {};
  std::vector<Scenario> shapes = scenarios_around(analysis, *typical);
  shapes.resize(std::min(shapes.size(), kChosenShapes));
  shapes.push_back(*typical);
  // These owe nothing to the verifier's reading of the kernel's body.
  std::mt19937_64 random(seed);
  for (int nth = 0; nth < kRandomShapes; ++nth) {
    Scenario scenario = *typical;
    for (const Input& input : analysis.symbolic().inputs) {
      if (!input.is_dimension) continue;
      const auto tile = static_cast<int64_t>(input.tile);
      const auto ragged = static_cast<int64_t>(nth % 2 == 0 ? 0 : random() % tile);
      scenario.shape[input.symbol->name] = tile * static_cast<int64_t>(1 + random() % 7) - ragged;
    }
    if (analysis.symbolic().allows(scenario)) shapes.push_back(scenario);
  }
  for (size_t nth = 0; nth < shapes.size(); ++nth) shapes[nth].seed = seed + nth;
  return shapes;
}

struct Tally {
  int compiled = 0;
  int faulty = 0;
  int wholly_proved = 0;
  int proofs = 0;
  int runs = 0;
  int false_proofs = 0;
};

void check(const ir::Kernel& kernel, uint64_t seed, const std::string& what, Tally& tally) {
  SymbolicKernel symbolic(kernel, {});
  if (!symbolic.is_satisfiable()) return;
  ++tally.compiled;
  Analysis analysis(symbolic, {});
  if (!analysis.indices_are_unproved()) analysis.prove_concurrency();
  const auto proofs = std::ranges::count_if(
      kSafetyProperties, [&](Property property) { return !analysis.why_not_proved(property); });
  tally.proofs += proofs;
  tally.wholly_proved += proofs == kSafetyProperties.size() ? 1 : 0;

  const verdict::Options options;
  verdict::Runner runner(kernel, options);
  bool faulty = false;
  for (const Scenario& scenario : shapes_for(analysis, seed)) {
    const verdict::Run* run = runner.run(analysis, scenario, verdict::Purpose::Probe);
    if (run == nullptr) continue;
    ++tally.runs;
    for (const Finding& finding : run->findings) {
      const std::optional<Property> property = property_of(finding.code->finding_class);
      if (!property || finding.severity == Severity::Note) continue;
      faulty = true;
      if (analysis.why_not_proved(*property)) continue;
      ++tally.false_proofs;
      ADD_FAILURE() << fmt::format("{}\n  {} was proved, but at {} line {} has: {}", what,
                                   name_of(*property), describe_shape(scenario),
                                   finding.location.line, finding.message);
      return;
    }
  }
  tally.faulty += faulty ? 1 : 0;
}

TEST(Mutation, NoProvedPropertyIsEverViolated) {
  const std::vector<std::string> paths =
      correct_files({CROQ_SOURCE_DIR "/corpus", CROQ_SOURCE_DIR "/tests/files/proofs"});
  const int64_t first = from_environment("CROQ_MUTANT_SEED", 0);
  const int64_t count = from_environment("CROQ_MUTANTS", kQuickMutants);
  Tally tally;
  for (int64_t seed = first; seed < first + count; ++seed) {
    const std::string& path = paths[seed % paths.size()];
    const Mutant mutant = mutate(read_file(path, api::kMaxSourceBytes), seed);
    const api::LoadedFile file = api::load_text(path, mutant.text, {});
    for (const ir::Kernel* kernel : file.valid_kernels()) {
      check(*kernel, seed, fmt::format("seed {}, {}, {}", seed, path, mutant.change), tally);
    }
  }
  fmt::print(
      "{} mutants of {} files: {} kernels compiled, {} were seen to fail, {} were wholly proved; "
      "{} proofs, {} runs, {} false proofs\n",
      count, paths.size(), tally.compiled, tally.faulty, tally.wholly_proved, tally.proofs,
      tally.runs, tally.false_proofs);
  EXPECT_GT(tally.faulty, count / 10);
  EXPECT_GT(tally.wholly_proved, 0);
}

}  // namespace
}  // namespace croq::verifier
