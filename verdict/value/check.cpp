// The formula and the rounding are judged apart, so that neither needs a tolerance from the user.
// First the kernel runs with nothing rounded, and must agree with the specification almost exactly.
// Then it runs with its own types, and must stay within what its inputs' precision explains.
//
// These are tests, and miss a fault that needs a shape or data that no trial has. So the formula is
// then proved for all shapes. Where that fails, the solver's cases become further trials.

#include "verdict/value/check.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/codes/fault.h"
#include "support/error.h"
#include "support/text.h"
#include "verdict/conclusion.h"
#include "verdict/fixes/conditions.h"
#include "verdict/judge.h"
#include "verdict/summary.h"
#include "verdict/value/describe.h"
#include "verdict/value/trials.h"
#include "verifier/corners.h"
#include "verifier/value/proof.h"

namespace croq::verdict {
namespace {

constexpr int kMaxShrinkingTrials = 32;
/// In the units of `verifier::Workload::steps`.
constexpr double kMostForSuspect = 2e7;
constexpr double kMostForCorner = 1e6;
constexpr verifier::Wide kLongDimension = 2048;

/// Runs trials.
class Examiner {
 public:
  Examiner(const ir::Kernel& kernel, const Options& options)
      : executor(kernel, options, options.device_code),
        formula_(Tolerance::of_formula(executor.wide())),
        rounding_(Tolerance::of_rounding(kernel)) {
    if (!ir::contract_of(kernel).guarantees.empty())
      specifications.push_back(contract_specification(kernel, options));
    if (options.reference.kernel != nullptr)
      specifications.push_back(reference_specification(kernel, options));
    if (options.forerunner.kernel == nullptr) return;
    forerunner_faults_ = options.forerunner.faults;
    forerunner_options_ = options;
    forerunner_options_.device_code = options.forerunner.device_code;
    forerunner_options_.forerunner = {};
    forerunner_ = std::make_unique<Examiner>(*options.forerunner.kernel, forerunner_options_);
  }

  struct Result {
    std::optional<ValueFault> fault;
    /// Why the trial says nothing of values: a fault of the contract or of another kind, or a
    /// limit.
    std::optional<Finding> obstacle;
  };

  Result examine(const Trial& trial) {
    try {
      const TrialInputs inputs = executor.draw(trial.scenario);
      formula_.is_thorough = rounding_.is_thorough = trial.is_thorough;
      Result result = trial.checks_formula ? judge(inputs, trial.scenario, formula_) : Result();
      if (result.fault || result.obstacle || !trial.checks_rounding) return result;
      result = judge(inputs, trial.scenario, rounding_);
      if (!result.fault || trial.checks_formula) return result;
      Result unrounded = judge(inputs, trial.scenario, formula_);
      return unrounded.fault && unrounded.fault->code == &codes::kWrongValue ? unrounded : result;
    } catch (const UsageError& error) {
      return limit(error.what());
    } catch (const Cancelled& error) {
      return limit(error.what());
    } catch (const interp::OutOfWork&) {
      return limit("the contract takes too long to compute");
    }
  }

  /// Whether the forerunner has this NaN or loss of precision too.
  bool is_inherited(const Trial& trial, const ValueFault& fault) {
    if (!forerunner_ || fault.code == &codes::kWrongValue) return false;
    const Result other = forerunner_->examine(trial);
    if (other.obstacle) return std::ranges::count(forerunner_faults_, fault.code) > 0;
    if (!other.fault || other.fault->code == &codes::kWrongValue) return false;
    // A NaN that needs no rounding is the worst of them.
    if (other.fault->tolerance.numbers == Numbers::Wide) return true;
    return fault.tolerance.numbers == Numbers::Real &&
           (other.fault->code == fault.code || other.fault->code == &codes::kNotFinite);
  }

  Executor executor;
  std::vector<std::unique_ptr<Specification>> specifications;

 private:
  Result limit(std::string message) const {
    return {.obstacle =
                Finding(codes::kLimitReached, executor.kernel().location, std::move(message))};
  }

  Result judge(const TrialInputs& inputs, const Scenario& scenario, const Tolerance& tolerance) {
    const Execution execution = executor.run(inputs, scenario, tolerance.numbers);
    if (!execution.faults.empty()) return {.obstacle = execution.faults.front()};
    if (!execution.finished) return limit("the kernel did not come to its end");
    for (const auto& specification : specifications) {
      Judgement judgement = specification->judge(inputs, scenario, execution, tolerance);
      if (judgement.fault) return {.obstacle = std::move(judgement.fault)};
      if (!judgement.mismatch) continue;
      const Code* code = code_of(*judgement.mismatch, tolerance);
      return {ValueFault{code, scenario, specification.get(), tolerance,
                         std::move(*judgement.mismatch)}};
    }
    return {};
  }

  Tolerance formula_;
  Tolerance rounding_;
  std::vector<const Code*> forerunner_faults_;
  Options forerunner_options_;
  std::unique_ptr<Examiner> forerunner_;
};

class ValueCheck {
 public:
  ValueCheck(const ir::Kernel& kernel, const verifier::Analysis& analysis, Runner& runner,
             const Options& options)
      : analysis_(analysis),
        symbolic_(analysis.symbolic()),
        kernel_(kernel),
        runner_(runner),
        options_(options),
        planner_(analysis, runner, options),
        examiner_(kernel_, options) {}

  ValueEvidence run(const Scenario& typical) {
    for (const Trial& trial : planner_.plan(typical)) {
      if (options_.cancellation.is_due() || !take(trial)) break;
    }
    if (symbolic_.follows_values && evidence_.findings.empty() &&
        (!shortfall() || is_too_large())) {
      prove();
      if (!evidence_.is_proved && !evidence_.runs.empty()) look_into_corners();
    }
    conclude();
    for (Finding& finding : evidence_.findings) finding.kernel = kernel_.name;
    return std::move(evidence_);
  }

 private:
  bool is_too_large() const {
    return evidence_.runs.empty() && !obstacle_ && !options_.cancellation.is_due();
  }

  void prove() {
    if (!is_wholly_proved(analysis_)) {
      why_not_proved_ = kNeedsOtherProofs;
      return;
    }
    std::vector<verifier::ValueProof> proofs;
    if (!ir::contract_of(kernel_).guarantees.empty())
      proofs.push_back(verifier::prove_contract(analysis_));
    if (const ir::Kernel* reference = options_.reference.kernel) {
      const auto summary = summary_of(*reference, options_.reference.device_code);
      proofs.push_back(
          verifier::prove_agreement(analysis_, summary ? summary->kernel : *reference));
    }
    for (const verifier::ValueProof& proof : proofs) {
      if (why_not_proved_.empty()) why_not_proved_ = proof.why_not.value_or("");
      std::ranges::copy(proof.assumptions, std::back_inserter(evidence_.assumptions));
      for (const verifier::UnprovedObligation& suspect : proof.suspects) {
        const std::optional<Scenario> too_large = replay(suspect, kMostForSuspect);
        if (too_large && !unreplayed_) unreplayed_ = {suspect.obligation.location, *too_large};
      }
    }
    evidence_.is_proved = why_not_proved_.empty();
  }

  /// Where no proof leads the way, whatever the runs have not reached is tried.
  void look_into_corners() {
    if (!evidence_.findings.empty() || !runner_.given().shape.empty()) return;
    for (const verifier::UnprovedObligation& corner :
         verifier::corners_beyond(analysis_, evidence_.runs))
      replay(corner, kMostForCorner);
  }

  /// One wrong term of a long sum can hide in its rounding, so a long dimension is made longer.
  std::optional<Scenario> stretched(const Scenario& witness) const {
    const std::optional<Scenario> larger =
        planner_.shapes().changed(witness, [](const verifier::Input& input, verifier::Wide size) {
          return input.is_dimension && size > kLongDimension
                     ? size + (size / input.tile + 1) * input.tile
                     : size;
        });
    return larger && larger->shape != witness.shape ? larger : std::nullopt;
  }

  /// Returns a case that is too large to run.
  std::optional<Scenario> replay(const verifier::UnprovedObligation& suspect, double most) {
    std::optional<Scenario> too_large;
    if (!evidence_.findings.empty() || options_.cancellation.is_due()) return too_large;
    for (const verifier::Shapes shapes : {verifier::Shapes::Regular, verifier::Shapes::Any}) {
      const std::optional<verifier::Witness> witness =
          verifier::witness_for(analysis_, suspect, shapes);
      if (!witness) continue;
      if (std::optional<Trial> trial = planner_.for_witness(witness->scenario, most)) {
        trial->is_smallest = true;
        if (std::ranges::count(evidence_.runs, trial->scenario) > 0) return std::nullopt;
        const std::optional<Scenario> larger = stretched(witness->scenario);
        take(*trial);
        const std::optional<Trial> plainer = larger && evidence_.findings.empty()
                                                 ? planner_.for_witness(*larger, most)
                                                 : std::nullopt;
        if (plainer) take(*plainer);
        return std::nullopt;
      }
      if (planner_.shapes().cost_of(witness->scenario) > most) too_large = witness->scenario;
    }
    return too_large;
  }

  /// False once there is no use in going on.
  bool take(const Trial& trial) {
    const auto holds = [&](const verifier::Requirement& one) {
      return symbolic_.satisfies(trial.scenario, one);
    };
    if (!std::ranges::all_of(multiples_, holds)) return true;
    Examiner::Result result = examiner_.examine(trial);
    if (result.obstacle) return meet(std::move(*result.obstacle), trial.scenario);
    evidence_.runs.push_back(trial.scenario);
    if (!result.fault || examiner_.is_inherited(trial, *result.fault)) return true;
    const bool is_wrong = result.fault->code == &codes::kWrongValue;
    const bool is_known =
        std::ranges::count(evidence_.findings, result.fault->code, &Finding::code) > 0;
    if (is_known && (!is_wrong || trial.is_extreme)) return true;
    Finding finding = report(trial, std::move(*result.fault));
    const bool is_error = finding.severity == Severity::Error && !is_ignored(kernel_, finding);
    // A wrong formula explains whatever else is wrong with the values.
    std::erase_if(evidence_.findings,
                  [&](const Finding& earlier) { return is_error || earlier.code == finding.code; });
    evidence_.findings.push_back(std::move(finding));
    return !is_error;
  }

  bool meet(Finding obstacle, const Scenario& scenario) {
    if (obstacle.code == &codes::kContractUndefined) {
      obstacle.confirmed = true;
      obstacle.scenario = scenario;
      evidence_.findings = {std::move(obstacle)};
      return false;
    }
    if (!obstacle_) obstacle_ = obstacle;
    if (is_fault(obstacle)) runner_.run_exactly(scenario, Purpose::Probe);
    return !evidence_.runs.empty() || obstacle.code != &codes::kUnsupported;
  }

  /// Whether the same data goes wrong in the same way at this shape. If so, that becomes the case.
  bool moves_to(const Scenario& shape, Trial& trial, ValueFault& fault) {
    if (++shrinking_trials_ > kMaxShrinkingTrials) return false;
    const std::optional<Trial> other = planner_.at_shape(trial, shape);
    if (!other) return false;
    std::optional<ValueFault> again = examiner_.examine(*other).fault;
    if (!again || again->code != fault.code) return false;
    trial = *other;
    fault = std::move(*again);
    return true;
  }

  /// Rounds each dimension to whole tiles, where the fault stays.
  void make_regular(Trial& trial, ValueFault& fault) {
    for (const verifier::Input& input : symbolic_.inputs) {
      Scenario whole = trial.scenario;
      if (!input.is_dimension) continue;
      int64_t& size = whole.shape.at(input.symbol->name);
      const auto tile = static_cast<int64_t>(input.tile);
      if (size % tile == 0) continue;
      size += tile - size % tile;
      moves_to(whole, trial, fault);
    }
  }

  void shrink(Trial& trial, ValueFault& fault) {
    for (size_t input = 0; input < symbolic_.inputs.size(); ++input) {
      for (const Scenario& smaller : planner_.shapes().below(trial.scenario, input)) {
        if (moves_to(smaller, trial, fault)) break;
      }
    }
  }

  Finding report(Trial trial, ValueFault fault) {
    const bool is_given = runner_.given().shape.size() == kernel_.dimensions.size();
    const bool is_wrong = fault.code == &codes::kWrongValue;
    shrinking_trials_ = 0;
    trial.checks_formula = fault.tolerance.numbers == Numbers::Wide;
    trial.checks_rounding = !trial.checks_formula;
    if (!is_given && is_wrong) make_regular(trial, fault);
    const bool is_regular = is_given || symbolic_.is_regular(trial.scenario);
    // A smaller shape loses less precision, and so shows the loss less plainly.
    const bool shrinks = !is_given && fault.code != &codes::kPrecisionLost;
    if (shrinks && !trial.is_smallest) shrink(trial, fault);
    trial.is_thorough = true;
    if (!fault.mismatch.is_complete && !fault.tolerance.is_thorough) {
      std::optional<ValueFault> whole = examiner_.examine(trial).fault;
      if (whole && whole->code == fault.code) fault = std::move(*whole);
    }
    Finding finding = describe(examiner_.executor, fault);
    finding.smallest = shrinks && shrinking_trials_ <= kMaxShrinkingTrials;
    if (is_wrong && (!is_regular || (trial.is_extreme && !floats_are_constrained())))
      finding.severity = Severity::Warning;
    if (is_wrong && !is_regular) add_condition(finding);
    return finding;
  }

  bool floats_are_constrained() const {
    return std::ranges::all_of(kernel_.parameters, [&](const ir::Parameter& input) {
      return !input.buffer || !ir::is_float(kernel_[input.buffer].type) ||
             symbolic_.flow.is_written(input.buffer) || ir::is_constrained(kernel_, input);
    });
  }

  void add_condition(Finding& finding) {
    std::vector<const verifier::Requirement*> broken;
    const verifier::Requirements regularity = symbolic_.regularity();
    for (const verifier::Requirement& multiple : regularity) {
      if (symbolic_.satisfies(finding.scenario, multiple)) continue;
      broken.push_back(&multiple);
      multiples_.push_back(multiple);
      evidence_.requirements.push_back(multiple.text);
    }
    offer_conditions(analysis_, broken, finding);
  }

  std::optional<Finding> shortfall() const {
    if (options_.cancellation.is_due()) {
      Finding finding(codes::kLimitReached, kernel_.location, "stopped at the time limit");
      finding.hint = "raise the limit with --timeout";
      return finding;
    }
    if (evidence_.runs.empty()) {
      Finding finding(codes::kLimitReached, obstacle_ ? obstacle_->location : kernel_.location,
                      "no values were compared: " +
                          (obstacle_ ? obstacle_->message : "this shape is too large to run"));
      if (!obstacle_) finding.hint = "give a smaller --shape, or none";
      return finding;
    }
    for (const auto& specification : examiner_.specifications) {
      if (std::optional<Finding> gap = specification->unchecked()) return gap;
    }
    return std::nullopt;
  }

  void conclude() {
    if (!evidence_.findings.empty()) {
      const bool is_undefined = evidence_.findings.front().code == &codes::kContractUndefined;
      evidence_.outcome = is_undefined ? Outcome{Verdict::Unknown, "the contract has an error"}
                                       : Outcome{Verdict::Failed};
    } else if (evidence_.is_proved && is_too_large()) {
      evidence_.outcome = {Verdict::Unknown, "no values were compared"};
      evidence_.findings
          .emplace_back(codes::kLimitReached, kernel_.location,
                        "rounding was not tested: this shape is too large to run")
          .severity = Severity::Note;
    } else if (std::optional<Finding> gap = shortfall()) {
      evidence_.is_proved = false;
      evidence_.outcome = {Verdict::Unknown,
                           fmt::format("line {}: {}", gap->location.line, gap->message)};
      evidence_.findings.push_back(std::move(*gap));
    } else {
      std::vector<std::string> names;
      names.reserve(examiner_.specifications.size());
      for (const auto& specification : examiner_.specifications)
        names.push_back(specification->name());
      const size_t blocks = evidence_.runs.front().blocks.size();
      evidence_.outcome = {
          Verdict::Tested,
          fmt::format("it agrees with {} in {}{}", joined(names, " and "),
                      counted(std::ssize(evidence_.runs), "run"),
                      blocks == 0 ? ""
                                  : fmt::format(" of only {}, a sample of the grid",
                                                counted(static_cast<int64_t>(blocks), "block")))};
      if (!why_not_proved_.empty()) evidence_.outcome.reason += ", but " + why_not_proved_;
      if (!unreplayed_) return;
      evidence_.findings
          .emplace_back(codes::kLimitReached, unreplayed_->first,
                        fmt::format("the value may be wrong at {}, which is too large to run",
                                    describe_shape(unreplayed_->second)))
          .severity = Severity::Note;
    }
  }

  const verifier::Analysis& analysis_;
  const verifier::SymbolicKernel& symbolic_;
  const ir::Kernel& kernel_;
  Runner& runner_;
  const Options& options_;
  TrialPlanner planner_;
  Examiner examiner_;
  ValueEvidence evidence_;
  /// The first trial's that had one.
  std::optional<Finding> obstacle_;
  verifier::Requirements multiples_;
  int shrinking_trials_ = 0;
  std::string why_not_proved_;
  /// The first case of a failed proof that could not be run.
  std::optional<std::pair<Location, Scenario>> unreplayed_;
};

}  // namespace

bool has_specification(const ir::Kernel& kernel, const Options& options) {
  return !ir::contract_of(kernel).guarantees.empty() || options.reference.kernel != nullptr;
}

ValueEvidence check_values(const ir::Kernel& kernel, const verifier::Analysis& analysis,
                           const Scenario& typical, Runner& runner, const Options& options) {
  return ValueCheck(kernel, analysis, runner, options).run(typical);
}

bool has_wrong_values(const ir::Kernel& kernel, const Scenario& scenario, const Options& options,
                      int64_t& budget) {
  Examiner examiner(kernel, options);
  const Examiner::Result result = examiner.examine({.scenario = scenario, .checks_rounding = true});
  for (const auto& specification : examiner.specifications) budget -= specification->work();
  return result.fault || result.obstacle;
}

}  // namespace croq::verdict
