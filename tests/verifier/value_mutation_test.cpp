// The guard against wrong numbers that pass, and right ones that do not. Each mutant of a kernel
// with a contract is verified, and apart from that is run beside the original, with the GPU's
// arithmetic and on random shapes. The contract plays no part in those runs, which say whether the
// mutant is wrong. A second test asks the prover alone, so that no run can hide a false proof. The
// environment variables are those of mutation_test.cpp.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <random>

#include "api/device_code.h"
#include "interp/arguments.h"
#include "ir/contract.h"
#include "support/codes/fault.h"
#include "support/system/files.h"
#include "tests/verifier/mutation_setup.h"
#include "tests/verifier/mutator.h"
#include "verdict/conclusion.h"
#include "verdict/summary.h"
#include "verdict/values.h"
#include "verdict/verify.h"
#include "verifier/scenarios.h"
#include "verifier/value/proof.h"

namespace croq::verifier {
namespace {

constexpr int64_t kQuickMutants = 40;
constexpr int kShapesDrawn = 48;
constexpr size_t kShapesRun = 8;
constexpr double kMostSteps = 4e5;
constexpr double kMostElements = 4e6;

/// How far a mutant's results are from the original's.
enum class Distance : uint8_t { Rounding, Unclear, Far };

struct Program {
  Program(const std::string& path, const std::string& text)
      : file(api::load_text(path, text, {})), device_code(api::load_device_code(file, {})) {
    if (const auto kernels = file.valid_kernels(); !kernels.empty()) kernel = kernels.front();
  }

  api::LoadedFile file;
  std::unique_ptr<interp::DeviceCode> device_code;
  const ir::Kernel* kernel = nullptr;
};

bool breaks_a_property(const Finding& finding) {
  return finding.severity != Severity::Note && property_of(finding.code->finding_class);
}

struct Results {
  bool finished = false;
  bool faulted = false;
  std::vector<interp::Tensor> outputs;
};

/// The inputs and the choice of outputs are always the original's.
Results run(const Program& program, const ir::Kernel& original, const Scenario& scenario) {
  const interp::RunOptions options{.seed = scenario.seed, .device_code = program.device_code.get()};
  const std::vector<interp::Argument> arguments =
      interp::make_arguments(original, scenario, options);
  const interp::RunResult result = interp::run(*program.kernel, arguments, options);
  Results results{result.finished, std::ranges::any_of(result.findings, breaks_a_property)};
  for (const int place : ir::output_parameters(original))
    results.outputs.push_back(arguments[place].tensor);
  if (!result.tensor.shape.empty()) results.outputs.push_back(result.tensor);
  return results;
}

double roundoff_of(ir::Type type) {
  if (ir::bit_width(type) >= 32) return 0x1p-18;
  if (ir::bit_width(type) <= 8) return 0x1p-4;
  return type == ir::Type::F16 ? 0x1p-11 : 0x1p-8;
}

Distance distance(const interp::Tensor& got, const interp::Tensor& wanted) {
  if (got.shape != wanted.shape) return Distance::Far;
  if (std::memcmp(got.data, wanted.data, got.bytes()) == 0) return Distance::Rounding;
  if (!ir::is_float(got.type)) return Distance::Far;
  double squares = 0;
  for (int64_t at = 0, size = got.size(); at < size; ++at) {
    const double right = wanted.at(at).real;
    squares += std::isfinite(right) ? right * right : 0;
  }
  const double usual = std::sqrt(squares / static_cast<double>(got.size()));
  double worst = 0;
  for (int64_t at = 0, size = got.size(); at < size; ++at) {
    const double value = got.at(at).real;
    const double right = wanted.at(at).real;
    if (!std::isfinite(right) || value == right) continue;
    if (!std::isfinite(value)) return Distance::Far;
    worst = std::max(worst, std::abs(value - right) / (std::abs(right) + usual));
  }
  const double roundoff = roundoff_of(got.type);
  if (worst <= 2 * roundoff) return Distance::Rounding;
  return worst > std::max(8 * roundoff, 1e-3) ? Distance::Far : Distance::Unclear;
}

Distance distance(const Results& got, const Results& wanted) {
  if (got.faulted) return Distance::Far;
  if (!got.finished || !wanted.finished) return Distance::Unclear;
  Distance farthest = Distance::Rounding;
  for (size_t nth = 0; nth < wanted.outputs.size(); ++nth)
    farthest = std::max(farthest, distance(got.outputs.at(nth), wanted.outputs[nth]));
  return farthest;
}

/// Sizes from 1 to 4096, raised to what the asserts allow: cheapest first, and up to the dearest
/// that can be afforded. They owe nothing to the value check's plan.
std::vector<Scenario> random_shapes(const ir::Kernel& kernel) {
  SymbolicKernel symbolic(kernel, {});
  const Analysis analysis(symbolic, {});
  std::mt19937_64 random(1);
  std::multimap<double, Scenario> by_cost;
  for (int nth = 0; nth < kShapesDrawn; ++nth) {
    Valuation target;
    for (const Input& input : symbolic.inputs) {
      const uint64_t limit = uint64_t{8} << (random() % (nth % 2 == 0 ? 6 : 10));
      target[input.symbol] = 1 + random() % limit;
    }
    std::optional<Scenario> shape = scenario_near(analysis, target);
    if (!shape) continue;
    shape->seed = 1000 + nth;
    double elements = 0;
    for (const ir::Parameter& input : kernel.parameters) {
      if (input.buffer) elements += interp::element_count(interp::shape_in(kernel, input, *shape));
    }
    if (elements <= kMostElements) by_cost.emplace(workload_of(analysis, *shape).steps, *shape);
  }
  std::vector<Scenario> affordable;
  for (const auto& [cost, shape] : by_cost) {
    if (cost <= std::max(kMostSteps, 4 * by_cost.begin()->first)) affordable.push_back(shape);
  }
  if (affordable.size() <= kShapesRun) return affordable;
  std::vector<Scenario> shapes;
  shapes.reserve(kShapesRun);
  for (size_t nth = 1; nth <= kShapesRun; ++nth)
    shapes.push_back(affordable[nth * affordable.size() / kShapesRun - 1]);
  return shapes;
}

struct Verdicts {
  std::optional<Finding> wrong_value;
  bool other_fault = false;
};

Verdicts verify(Program& program) {
  FileReport& report = program.file.report;
  verdict::verify_kernel(report, *program.kernel, {.device_code = program.device_code.get()});
  Verdicts verdicts;
  for (const Finding& finding : report.findings) {
    if (!breaks_a_property(finding)) continue;
    if (property_of(finding.code->finding_class) == Property::Value)
      verdicts.wrong_value = finding;
    else
      verdicts.other_fault = true;
  }
  return verdicts;
}

bool is_proved(const Program& program) {
  const auto summary = verdict::summary_of(*program.kernel, program.device_code.get());
  try {
    SymbolicKernel symbolic(summary ? summary->kernel : *program.kernel, {});
    symbolic.follows_values = true;
    Analysis analysis(symbolic, {});
    if (!std::ranges::all_of(analysis.unproved_obligations(), &UnprovedObligation::is_note))
      return false;
    analysis.prove_concurrency();
    return verdict::is_wholly_proved(analysis) && !prove_contract(analysis).why_not;
  } catch (const TooComplex&) {
    return false;
  }
}

struct Tally {
  int compiled = 0;
  /// By a property other than `value`.
  int caught_otherwise = 0;
  int found = 0;
  int missed = 0;
  /// Right on the random shapes, but wrong when run on the finding's case.
  int found_beyond = 0;
  int unclear = 0;
  int right = 0;
  int false_alarms = 0;
  int proved = 0;
};

/// A correct kernel, and the trial of its mutants.
class Original {
 public:
  Original(const std::string& path, const std::string& text, Tally& tally)
      : path_(path), text_(text), tally_(tally), program_(path, text) {
    shapes_ = random_shapes(*program_.kernel);
    EXPECT_FALSE(shapes_.empty()) << path;
  }

  void expect_no_alarm() {
    if (const std::optional<Finding> alarm = verify(program_).wrong_value) {
      ++tally_.false_alarms;
      ADD_FAILURE() << path_ << " is right, but: " << alarm->message;
    }
  }

  /// A mutant that is proved must pass the tests of its formula, and give the original's results
  /// unless it is right only over the reals.
  void try_to_prove(uint64_t seed) {
    const Mutant mutant = mutate_values(text_, seed);
    const Program program(path_, mutant.text);
    if (program.kernel == nullptr || mutant.text == text_) return;
    ++tally_.compiled;
    if (!is_proved(program)) return;
    ++tally_.proved;
    const std::string what = fmt::format("seed {}, {}, {} is proved", seed, path_, mutant.change);
    const Findings findings =
        verdict::judge_values(*program.kernel, {.device_code = program.device_code.get()}).findings;
    for (const Finding& finding : findings)
      EXPECT_NE(finding.code, &codes::kWrongValue) << what << ", but " << finding.message;
    for (size_t nth = 0; nth < shapes_.size() && findings.empty(); ++nth) {
      if (nth == wanted_.size()) wanted_.push_back(results_of(program_, shapes_[nth]));
      EXPECT_NE(distance(results_of(program, shapes_[nth]), wanted_[nth]), Distance::Far)
          << what << ", but is wrong at " << describe_shape(shapes_[nth]);
    }
  }

  void try_mutant(uint64_t seed) {
    const Mutant mutant = mutate_values(text_, seed);
    Program program(path_, mutant.text);
    if (program.kernel == nullptr) return;
    ++tally_.compiled;
    const Verdicts verdicts = verify(program);
    if (verdicts.other_fault) {
      ++tally_.caught_otherwise;
      return;
    }
    const std::string what = fmt::format("seed {}, {}, {}", seed, path_, mutant.change);
    Distance farthest = Distance::Rounding;
    for (size_t nth = 0; nth < shapes_.size(); ++nth) {
      if (nth == wanted_.size()) wanted_.push_back(results_of(program_, shapes_[nth]));
      farthest = std::max(farthest, distance(results_of(program, shapes_[nth]), wanted_[nth]));
      if (farthest != Distance::Far) continue;
      ++(verdicts.wrong_value ? tally_.found : tally_.missed);
      if (!verdicts.wrong_value)
        fmt::print("missed: {}\n  wrong at {}\n", what, describe_shape(shapes_[nth]));
      return;
    }
    if (verdicts.wrong_value) {
      // Only the case is taken from the finding. It may need data that the runs above lack.
      const Scenario& shown = verdicts.wrong_value->scenario;
      farthest =
          std::max(farthest, distance(results_of(program, shown), results_of(program_, shown)));
    }
    if (farthest != Distance::Rounding) {
      ++(farthest == Distance::Far ? tally_.found_beyond : tally_.unclear);
      return;
    }
    ++tally_.right;
    if (!verdicts.wrong_value) return;
    ++tally_.false_alarms;
    ADD_FAILURE() << fmt::format("{}\n  is right, but at {}: {}", what,
                                 describe_shape(verdicts.wrong_value->scenario),
                                 verdicts.wrong_value->message);
  }

 private:
  Results results_of(const Program& program, const Scenario& scenario) const {
    return run(program, *program_.kernel, scenario);
  }

  const std::string& path_;
  const std::string& text_;
  Tally& tally_;
  Program program_;
  std::vector<Scenario> shapes_;
  /// For as many of the shapes as have been needed.
  std::vector<Results> wanted_;
};

TEST(ValueMutation, WrongNumbersAreFoundAndRightOnesPass) {
  std::vector<std::string> paths = correct_files({CROQ_SOURCE_DIR "/corpus"});
  std::erase_if(paths, [](const std::string& path) {
    return read_file(path, api::kMaxSourceBytes).find("//@ ensures") == std::string::npos;
  });
  ASSERT_FALSE(paths.empty());
  const int64_t first = from_environment("CROQ_MUTANT_SEED", 0);
  const int64_t count = from_environment("CROQ_MUTANTS", kQuickMutants);
  std::map<std::string, std::vector<uint64_t>> seeds;
  for (int64_t seed = first; seed < first + count; ++seed)
    seeds[paths[std::mt19937(seed)() % paths.size()]].push_back(seed);
  Tally tally;
  for (const auto& [path, own_seeds] : seeds) {
    const std::string text = read_file(path, api::kMaxSourceBytes);
    Original original(path, text, tally);
    original.expect_no_alarm();
    for (const uint64_t seed : own_seeds) original.try_mutant(seed);
  }
  const int wrong = tally.found + tally.missed;
  fmt::print(
      "{} mutants of {} files: {} compiled, and another property caught {}. Of the rest, {} were "
      "wrong on random shapes, of which {} were found; {} were wrong only on the finding's case; "
      "{} were too close to call; {} were right. {} false alarms\n",
      count, seeds.size(), tally.compiled, tally.caught_otherwise, wrong, tally.found,
      tally.found_beyond, tally.unclear, tally.right, tally.false_alarms);
  EXPECT_GT(wrong, count / 5);
  EXPECT_GE(tally.found * 100, wrong * 95);
}

/// Each with its file. Those in `values/proved` share nothing, and are parted by their contracts.
std::vector<std::pair<std::string, std::string>> kernels_with_contracts() {
  std::vector<std::pair<std::string, std::string>> kernels;
  for (const std::string& path : correct_files({CROQ_SOURCE_DIR "/corpus"})) {
    std::string text = read_file(path, api::kMaxSourceBytes);
    if (text.find("//@ ensures") != std::string::npos) kernels.emplace_back(path, std::move(text));
  }
  for (const std::string& path : correct_files({CROQ_SOURCE_DIR "/tests/files/values/proved"})) {
    const std::string text = read_file(path, api::kMaxSourceBytes);
    for (size_t at = text.find("\n\n//@"); at != std::string::npos;) {
      const size_t next = text.find("\n\n//@", at + 1);
      kernels.emplace_back(path, text.substr(at, next - at));
      at = next;
    }
  }
  return kernels;
}

TEST(ValueMutation, NoWrongKernelIsProved) {
  const std::vector<std::pair<std::string, std::string>> kernels = kernels_with_contracts();
  const int64_t first = from_environment("CROQ_MUTANT_SEED", 0);
  const int64_t count = from_environment("CROQ_MUTANTS", kQuickMutants);
  std::map<size_t, std::vector<uint64_t>> seeds;
  for (int64_t seed = first; seed < first + count; ++seed)
    seeds[std::mt19937(seed)() % kernels.size()].push_back(seed);
  Tally tally;
  for (const auto& [nth, own_seeds] : seeds) {
    Original original(kernels[nth].first, kernels[nth].second, tally);
    for (const uint64_t seed : own_seeds) original.try_to_prove(seed);
  }
  fmt::print("{} mutants of {} kernels: {} compiled, and {} were proved\n", count, seeds.size(),
             tally.compiled, tally.proved);
  EXPECT_GT(tally.compiled, count / 2);
}

}  // namespace
}  // namespace croq::verifier
