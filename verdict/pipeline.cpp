// Proofs come first. Each obligation that stays unproved gives a witness, which is run. One that a
// run confirms may be ruled out by a requirement, under which the kernel is analysed again. What is
// still unproved at the end is searched on further shapes. A run's finding overrides any proof, and
// a witness that cannot be run is reported.

#include "verdict/pipeline.h"

#include <fmt/core.h>

#include <algorithm>

#include "interp/device_code.h"
#include "support/codes/fault.h"
#include "support/codes/language.h"
#include "support/error.h"
#include "support/text.h"
#include "verdict/caller_flags.h"
#include "verdict/conclusion.h"
#include "verdict/judge.h"
#include "verdict/notes.h"
#include "verdict/replay.h"
#include "verdict/schedules.h"
#include "verdict/search.h"
#include "verdict/skipped_work.h"
#include "verdict/summary.h"
#include "verdict/value/check.h"
#include "verdict/values.h"
#include "verifier/entry_checks.h"
#include "verifier/preconditions.h"

namespace croq::verdict {
namespace {

using Stage = verifier::Analysis::Stage;
using verifier::Claim;
using verifier::Requirements;
using verifier::Shapes;
using verifier::UnprovedObligation;

constexpr int kMaxRounds = 8;
/// Once so many unproved obligations are confirmed, the rest wait for the next round.
constexpr size_t kMaxConfirmedPerRound = 12;
constexpr size_t kMaxProbes = 600;
constexpr double kMaxStepsWithArithmetic = 1e5;

verifier::SolverOptions solver_options(const ir::Kernel& kernel, const Options& options) {
  verifier::SolverOptions result{.cancellation = options.cancellation};
  if (!options.smt_directory.empty()) {
    result.dump_prefix = fmt::format("{}/{}-", options.smt_directory, kernel.name);
  }
  return result;
}

Verification beyond_limits(const ir::Kernel& kernel, const std::string& reason) {
  Verification result{{.name = kernel.name}, {{codes::kLimitReached, kernel.location, reason}}};
  result.findings.back().kernel = kernel.name;
  result.report.judge_safety({Verdict::Unknown, reason});
  return result;
}

void add_values(ValueEvidence values, Verification& result) {
  KernelReport& report = result.report;
  if (values.is_proved) {
    if (result.is_proved_as_required) {
      values.outcome = {Verdict::Proved};
      std::ranges::copy(values.assumptions, std::back_inserter(report.assumptions));
    } else {
      values.outcome.reason += fmt::format(", but {}", kNeedsOtherProofs);
    }
  }
  report.outcomes[Property::Value] = std::move(values.outcome);
  for (Scenario& run : values.runs) {
    if (std::ranges::count(report.runs, run) == 0) report.runs.push_back(std::move(run));
  }
  for (std::string& text : values.requirements) report.requirements.push_back(std::move(text));
  const auto is_limit = [](const Finding& finding) {
    return finding.code->finding_class == FindingClass::Unsupported &&
           finding.severity != Severity::Note;
  };
  // One reason for being incomplete is enough.
  if (std::ranges::any_of(result.findings, is_limit)) std::erase_if(values.findings, is_limit);
  for (Finding& finding : values.findings) result.findings.push_back(std::move(finding));
}

class Pipeline {
 public:
  Pipeline(const ir::Kernel& kernel, const Options& options)
      : kernel_(kernel),
        options_(options),
        summary_(summary_of(kernel, options.device_code)),
        symbolic_(summary_ ? summary_->kernel : kernel, solver_options(kernel, options)),
        runner_(kernel, options) {}

  Verification run() {
    symbolic_.follows_values = options_.judges_values && has_specification(kernel_, options_);
    const Requirements pins = symbolic_.pins_of(runner_.given());
    if (!symbolic_.is_satisfiable()) return refuse(impossible_asserts());
    if (!symbolic_.has_small_shape) {
      return beyond_limits(kernel_, "at every shape, a tensor has too many elements");
    }
    if (!symbolic_.is_satisfiable(pins)) return refuse(broken_asserts());
    analyse(pins);
    if (std::optional<Finding> fault = fault_of_contract()) return refuse(std::move(*fault));
    look_for_faults();
    if (Requirements all = flags_to_clear(*analysis_, runner_); !all.empty()) {
      for (const verifier::Requirement& other : analysis_->requirements()) {
        if (other.tensor == nullptr ||
            std::ranges::count(all, other.tensor, &verifier::Requirement::tensor) == 0)
          all.push_back(other);
      }
      analyse(std::move(all));
      look_for_faults();
    }
    std::optional<ValueEvidence> values = examine_values();
    Findings findings = judge(*analysis_, typical_, runner_, std::move(certain_));
    if (!has_error(findings))
      findings.insert(findings.end(), unreplayed_.begin(), unreplayed_.end());
    findings.insert(findings.end(), notes_.begin(), notes_.end());
    look_further(findings);
    // A fault of another kind would explain any wrong value.
    if (has_error(findings)) values.reset();
    Verification result =
        conclude({*analysis_, runner_, main_run_, std::move(findings), is_out_of_time()});
    if (summary_ && result.report.outcomes[Property::Bounds].verdict == Verdict::Proved)
      std::ranges::copy(summary_->assumptions, std::back_inserter(result.report.assumptions));
    if (values) add_values(std::move(*values), result);
    return result;
  }

  GuardedKernel guard() {
    if (!symbolic_.is_satisfiable()) return {kernel_};
    only_witnesses_ = true;
    analyse({});
    infer_requirements();
    const Requirements& requirements = analysis_->requirements();
    const bool on_data = std::ranges::any_of(requirements, &verifier::Requirement::tensor);
    return {verifier::with_entry_checks(kernel_, symbolic_, requirements),
            !on_data && !analysis_->why_not_proved(Property::Bounds)};
  }

  ValueReport values() {
    const Requirements pins = symbolic_.pins_of(runner_.given());
    std::optional<Scenario> typical;
    if (symbolic_.is_satisfiable() && symbolic_.has_small_shape && symbolic_.is_satisfiable(pins)) {
      only_witnesses_ = true;
      analyse(pins);
      infer_requirements();
      typical = verifier::typical_scenario(*analysis_);
    }
    if (!typical) return {{Verdict::Unknown, "no shape was found that the kernel allows"}};
    ValueEvidence evidence = check_values(kernel_, *analysis_, *typical, runner_, options_);
    return {
        std::move(evidence.outcome), std::move(evidence.findings),
        std::ranges::any_of(evidence.runs, [](const Scenario& run) { return run.blocks.empty(); })};
  }

 private:
  /// The typical shape with each dimension that may be 0 at 0.
  void run_empty_shapes() {
    for (const verifier::Input& input : symbolic_.inputs) {
      if (main_run_ == nullptr || !kernel_[input.variable].may_be_zero) continue;
      verifier::Valuation target = symbolic_.values_in(typical_);
      target[input.symbol] = 0;
      const std::optional<Scenario> empty = verifier::scenario_near(*analysis_, target);
      if (empty && empty->shape.at(input.symbol->name) == 0)
        runner_.run(*analysis_, *empty, Purpose::Probe);
    }
  }

  void look_for_faults() {
    infer_requirements();
    run_typical_shape();
    run_empty_shapes();
    if (!is_wholly_proved(*analysis_) && !a_run_showed_sync_fault() &&
        !one_run_is_proof(*analysis_, main_run_)) {
      search();
    }
  }

  std::optional<ValueEvidence> examine_values() {
    const auto is_real = [&](const Finding& one) {
      return is_fault(one) && !is_ignored(kernel_, one);
    };
    if (!options_.judges_values || !has_specification(kernel_, options_) || main_run_ == nullptr ||
        std::ranges::any_of(main_run_->findings, is_real) || a_run_showed_sync_fault())
      return std::nullopt;
    tell("checking the values of");
    return check_values(kernel_, *analysis_, typical_, runner_, options_);
  }

  std::optional<Finding> fault_of_contract() {
    if (!kernel_.contract) return std::nullopt;
    std::optional<Finding> fault = runner_.contract().find_overrun(*analysis_);
    if (!fault && main_run_ == nullptr) fault = runner_.contract().why_unmet(*analysis_);
    if (fault) fault->kernel = kernel_.name;
    return fault;
  }

  void infer_requirements() {
    for (int round = 1; round <= kMaxRounds; ++round) {
      Requirements more = analysis_->is_rough() ? examine_newly_unproved() : investigate();
      if (analysis_->is_rough() && (more.empty() || round == kMaxRounds)) {
        analyse(analysis_->requirements(), Stage::Final);
        more = investigate();
      }
      if (more.empty() || round == kMaxRounds) break;
      Requirements all = analysis_->requirements();
      all.insert(all.end(), more.begin(), more.end());
      analyse(verifier::without_redundancy(symbolic_, std::move(all)));
    }
  }

  void tell(std::string_view activity) const {
    options_.progress(fmt::format("{} `{}`", activity, kernel_.name));
  }

  Finding impossible_asserts() {
    Finding finding(codes::kAssertsUnsatisfiable, symbolic_.impossible_assert(),
                    "no shape satisfies this assert together with those before it");
    finding.kernel = kernel_.name;
    return finding;
  }

  /// What was given breaks an assert: a run says which, if it is a whole shape.
  Finding broken_asserts() {
    const Scenario& given = runner_.given();
    if (given.shape.size() == kernel_.dimensions.size()) {
      Scenario scenario = given;
      scenario.blocks = {{0}};
      const Run* run = runner_.run_exactly(scenario, Purpose::Main);
      for (Finding finding : run != nullptr ? run->findings : Findings()) {
        finding.scenario.blocks = given.blocks;
        if (finding.code == &codes::kAssertFailed) return finding;
      }
    }
    throw UsageError(
        fmt::format("no shape with {} satisfies the asserts of `{}` and keeps its "
                    "tensors under 2^31 elements, or what the asserts allow",
                    describe_shape(given), kernel_.name));
  }

  Verification refuse(Finding finding) const {
    const bool is_assert = finding.code->finding_class == FindingClass::Assert;
    Verification result{{.name = kernel_.name}, {std::move(finding)}};
    result.report.judge_safety(
        {Verdict::Unknown, is_assert ? "the asserts do not hold" : "the contract has an error"});
    if (is_assert) result.report.outcomes[Property::Bounds] = {Verdict::Failed};
    return result;
  }

  bool is_out_of_time() const { return options_.cancellation.is_due(); }

  void analyse(Requirements requirements, Stage stage = Stage::Draft) {
    tell("proving");
    analysis_.emplace(symbolic_, std::move(requirements), stage);
    const std::vector<UnprovedObligation>& unproved_obligations = analysis_->unproved_obligations();
    runner_.reports_grid_limits |=
        std::ranges::any_of(unproved_obligations, [](const UnprovedObligation& unproved) {
          return unproved.obligation.code == &codes::kGridLimit;
        });
    // A requirement may yet follow from the others, and this is the costly part to do again.
    const bool may_be_last =
        std::ranges::all_of(unproved_obligations, &UnprovedObligation::is_note);
    if (may_be_last && !short_turns_break_ring()) analysis_->prove_concurrency();
    examined_ = 0;
    unseen_overflow_.reset();
    unreplayed_.clear();
    suspects_.clear();
    is_run_due_ = !only_witnesses_;
    if (may_be_last || main_run_ == nullptr) run_typical_shape();
  }

  /// A ring that starts again for each tile mostly goes wrong when a tile has fewer steps than the
  /// ring has slots. A run shows that far sooner than the solver.
  bool short_turns_break_ring() {
    const auto is_persistent = [](const verifier::LaunchTrace& launch) {
      return !launch.counts.empty() &&
             std::ranges::all_of(launch.extents,
                                 [](verifier::Term extent) { return extent.is_literal(); });
    };
    if (main_run_ == nullptr || !main_run_->is_partial() ||
        !std::ranges::all_of(analysis_->trace().launches, is_persistent))
      return false;
    for (const verifier::Input& input : symbolic_.inputs) {
      verifier::Valuation target = symbolic_.values_in(typical_);
      target[input.symbol] = input.tile;
      std::optional<Scenario> scenario = verifier::scenario_at(*analysis_, target);
      if (!scenario) continue;
      scenario->blocks = {main_run_->scenario.blocks.front()};
      scenario = runner_.complete(*analysis_, *scenario);
      const Run* run = scenario ? runner_.run_exactly(*scenario, Purpose::Probe) : nullptr;
      const auto breaks_barrier = [](const Finding& finding) {
        return finding.code->finding_class == FindingClass::Barrier;
      };
      if (run != nullptr && shows_sync_fault(*run) &&
          std::ranges::any_of(run->findings, breaks_barrier))
        return true;
    }
    return false;
  }

  /// Under the first requirements and the last. Those between would show little more.
  void run_typical_shape() {
    if (!std::exchange(is_run_due_, false)) return;
    tell("running");
    // Finding a shape is costly, and the last one mostly meets the new requirements too.
    std::optional<Scenario> typical;
    if (main_run_ != nullptr)
      typical = verifier::scenario_at(*analysis_, symbolic_.values_in(typical_));
    if (!typical) typical = verifier::typical_scenario(*analysis_);
    main_run_ = nullptr;
    if (!typical) return;
    typical_ = *typical;
    main_run_ = runner_.run(*analysis_, typical_,
                            is_wholly_proved(*analysis_) ? Purpose::CrossCheck : Purpose::Main);
  }

  /// Replays what is unproved, and returns requirements that rule out some of the real faults.
  Requirements investigate() {
    Requirements more = examine_newly_unproved();
    if (!more.empty() || a_run_showed_sync_fault()) return more;
    analysis_->prove_concurrency();
    more = examine_newly_unproved();
    if (!more.empty() || a_run_showed_sync_fault()) return more;
    analysis_->look_past_barriers();
    more = examine_newly_unproved();
    if (!more.empty() || a_run_showed_sync_fault()) return more;
    more = examine_outputs();
    // A limit on sizes comes last, so that it can hide no fault that the solver has a case for.
    return more.empty() ? limit_sizes() : more;
  }

  /// An output that is whole at regular shapes was surely meant to be whole at all.
  Requirements examine_outputs() {
    const auto is_implied = [&](const verifier::Requirement& multiple) {
      return analysis_->domain().lower(multiple.condition).is_true();
    };
    if (std::ranges::all_of(symbolic_.regularity(), is_implied)) return {};
    for (const auto& [output, unproved] : analysis_->uncovered_outputs(verifier::Effort::Quick)) {
      const auto witness = verifier::witness_for(*analysis_, unproved, Shapes::Any);
      const auto scenario =
          witness ? runner_.complete(*analysis_, witness->scenario) : std::nullopt;
      if (!scenario || verifier::workload_of(*analysis_, *scenario).steps > kMaxStepsWithArithmetic)
        continue;
      std::optional<Run> run = runner_.look_for_unwritten(*scenario, output);
      Requirements multiples =
          run ? verifier::infer_preconditions(*analysis_, {&unproved}) : Requirements();
      if (multiples.empty()) continue;
      runner_.add(std::move(*run));
      return multiples;
    }
    return {};
  }

  Requirements examine_newly_unproved() {
    const std::vector<UnprovedObligation>& unproved_obligations = analysis_->unproved_obligations();
    std::vector<const UnprovedObligation*> confirmed;
    for (size_t nth = std::exchange(examined_, unproved_obligations.size());
         nth < unproved_obligations.size() && confirmed.size() < kMaxConfirmedPerRound &&
         !is_out_of_time();
         ++nth) {
      const UnprovedObligation& unproved = unproved_obligations[nth];
      const Claim claim = unproved.obligation.claim;
      const bool concurrent = claim >= Claim::Pairing && claim <= Claim::RaceFree;
      // No requirement may excuse a fault of synchronisation that a regular shape has too.
      if (concurrent && (a_witness_showed_sync_fault() ||
                         replay(unproved, Shapes::Regular).result == Replay::Result::Confirmed)) {
        continue;
      }
      if (claim == Claim::Initialised && a_run_showed_sync_fault()) continue;
      if (is_real(unproved)) {
        if (!unproved.is_note()) confirmed.push_back(&unproved);
      } else if (claim == Claim::Overflow) {
        unseen_overflow_ = nth;
      }
    }
    return confirmed.empty() ? Requirements()
                             : verifier::infer_preconditions(*analysis_, confirmed);
  }

  Replay replay(const UnprovedObligation& unproved, Shapes shapes) {
    tell("replaying a counterexample of");
    return verdict::replay(*analysis_, unproved, shapes, runner_);
  }

  /// Whether a run confirms the fault, or it needs none. Otherwise it keeps the case for later.
  bool is_real(const UnprovedObligation& unproved) {
    const verifier::Obligation& obligation = unproved.obligation;
    const std::pair place(obligation.location, obligation.what);
    const auto earlier = confirmed_.find(place);
    if (earlier != confirmed_.end() && unproved.answer == verifier::Answer::Possible &&
        shows_again(*analysis_, obligation, earlier->second, runner_))
      return true;
    const Replay outcome = replay(unproved, Shapes::Any);
    if (outcome.result == Replay::Result::Confirmed && obligation.code != nullptr)
      confirmed_[place] = outcome.scenario;
    if (outcome.result == Replay::Result::Refuted &&
        std::ranges::count(suspects_, outcome.scenario) == 0)
      suspects_.push_back(outcome.scenario);
    if (outcome.result != Replay::Result::TooLarge || unproved.is_note())
      return outcome.result == Replay::Result::Confirmed;
    Finding finding = unreplayed_finding(
        *analysis_, unproved, outcome.scenario,
        analysis_->is_exact(unproved) && !is_overflow_in_cpp(unproved.obligation));
    const bool is_certain = is_fault(finding);
    if (is_certain || unreplayed_.empty())
      (is_certain ? certain_ : unreplayed_).push_back(std::move(finding));
    return is_certain;
  }

  /// A run lets the C++ wrap, so it would not report this as such.
  bool is_overflow_in_cpp(const verifier::Obligation& obligation) const {
    if (obligation.claim != Claim::Overflow || !summary_) return false;
    const ir::Kernel& whole = summary_->kernel;
    const auto is_there = [&](const auto& part) { return part.location == obligation.location; };
    return std::any_of(whole.exprs.begin() + kernel_.exprs.size(), whole.exprs.end(), is_there) ||
           std::any_of(whole.stmts.begin() + kernel_.stmts.size(), whole.stmts.end(), is_there);
  }

  Requirements limit_sizes() {
    if (!unseen_overflow_) return {};
    const UnprovedObligation& unproved = analysis_->unproved_obligations()[*unseen_overflow_];
    Requirements limits = verifier::size_limit_for(*analysis_, unproved);
    if (limits.empty()) return limits;
    std::vector<std::string> texts;
    texts.reserve(limits.size());
    for (const verifier::Requirement& limit : limits) texts.push_back(limit.text);
    notes_.emplace_back(codes::kSizeAssumed, unproved.obligation.location,
                        fmt::format("it was shown that {} only where {}", unproved.obligation.what,
                                    joined(texts, " && ")));
    return limits;
  }

  /// What breaks no property by itself. Next to an error it would only distract.
  void look_further(Findings& findings) {
    lower_refused_launches(*analysis_, findings);
    if (has_error(findings) || main_run_ == nullptr || is_out_of_time()) return;
    tell("looking for skipped work in");
    for (const Findings& more :
         {find_skipped_work(kernel_, *analysis_, typical_, options_), note_stray_tiles(*analysis_)})
      findings.insert(findings.end(), more.begin(), more.end());
  }

  bool has_error(const Findings& findings) const {
    return std::ranges::any_of(findings, [&](const Finding& finding) {
      return finding.severity == Severity::Error && !is_ignored(kernel_, finding);
    });
  }

  /// Whether it showed a race, a barrier fault or a deadlock at a regular shape.
  bool shows_sync_fault(const Run& run) const {
    return symbolic_.is_regular(run.scenario) && !has_stale_flags(*analysis_, run.scenario) &&
           std::ranges::any_of(run.findings, [&](const Finding& finding) {
             return is_concurrency_fault(finding) && !is_ignored(kernel_, finding);
           });
  }

  bool a_run_showed_sync_fault() const {
    return std::ranges::any_of(runner_.runs(),
                               [&](const Run& run) { return shows_sync_fault(run); });
  }

  bool a_witness_showed_sync_fault() const {
    return std::ranges::any_of(runner_.runs(), [&](const Run& run) {
      return run.purpose == Purpose::Witness && shows_sync_fault(run);
    });
  }

  /// Every comparison with NaN fails, so a search for the largest float finds none. That would
  /// account for the index that is unproved.
  bool overruns_on_nan() {
    const std::optional<Scenario> scenario = scenario_with_nan(*analysis_, typical_);
    if (!scenario) return false;
    const auto overruns = [](const Run* run) {
      return run != nullptr && std::ranges::any_of(run->findings, [](const Finding& finding) {
               return finding.code->finding_class == FindingClass::Bounds;
             });
    };
    return !overruns(main_run_) && overruns(runner_.run(*analysis_, *scenario, Purpose::Probe));
  }

  bool only_indices_are_unproved() const {
    return analysis_->gaps().empty() &&
           std::ranges::all_of(
               analysis_->unproved_obligations(),
               [](const UnprovedObligation& one) { return one.obligation.claim <= Claim::Rule; });
  }

  void search() {
    if (main_run_ == nullptr || !main_run_->conclusive) return;
    // Every run of it would meet this error, and much else may follow from that.
    if (symbolic_.inputs.empty() && !symbolic_.flow.depends_on_data() &&
        has_error(main_run_->findings))
      return;
    tell("testing");
    std::vector<Scenario> scenarios = overruns_on_nan() && only_indices_are_unproved()
                                          ? verifier::scenarios_around(*analysis_, typical_)
                                          : scenarios_to_search(*analysis_, typical_, suspects_);
    scenarios.resize(std::min(scenarios.size(), kMaxProbes));
    // An unproved kernel is tried on a new schedule and new data each time.
    for (size_t nth = 0; nth < scenarios.size(); ++nth) scenarios[nth].seed = nth + 1;
    std::vector<Scenario> shapes{typical_};
    shapes.insert(shapes.end(), suspects_.begin(), suspects_.end());
    const std::vector<Scenario> schedules = schedules_to_search(*analysis_, std::move(shapes));
    scenarios.insert(scenarios.begin(), schedules.begin(), schedules.end());
    for (size_t nth = 0; nth < scenarios.size() && !a_run_showed_sync_fault() && !is_out_of_time();
         ++nth) {
      runner_.run(*analysis_, scenarios[nth], Purpose::Probe);
    }
    // Any two blocks may race, and a sample has only a few.
    const bool is_asked_for = !runner_.given().shape.empty() || has_one_shape(*analysis_);
    if (main_run_->is_partial() && is_asked_for && !a_run_showed_sync_fault() &&
        !has_error(main_run_->findings) && analysis_->why_not_proved(Property::Race)) {
      const Run* whole = runner_.run(*analysis_, typical_, Purpose::Main, Grid::Whole);
      if (whole != nullptr) main_run_ = whole;
    }
  }

  const ir::Kernel& kernel_;
  const Options& options_;
  /// What the proofs are about, if the kernel calls C++. Runs execute the C++ itself.
  const std::optional<interp::SummarisedKernel> summary_;
  verifier::SymbolicKernel symbolic_;
  Runner runner_;
  std::optional<verifier::Analysis> analysis_;
  /// How many of its unproved obligations have been looked at.
  size_t examined_ = 0;
  /// One of them, an overflow that was neither refuted nor shown.
  std::optional<size_t> unseen_overflow_;
  /// Of their cases: those that showed nothing, and the first that may fail but is too large.
  std::vector<Scenario> suspects_;
  Findings unreplayed_;
  /// From all analyses: faults whose cases are too large to run, and limits that were assumed.
  Findings certain_;
  Findings notes_;
  /// The case that last confirmed each obligation, by its place and its words.
  std::map<std::pair<Location, std::string>, Scenario> confirmed_;
  Scenario typical_;
  const Run* main_run_ = nullptr;
  /// Whether `main_run_` is from before the last analysis.
  bool is_run_due_ = false;
  bool only_witnesses_ = false;
};

}  // namespace

GuardedKernel guard_kernel(const ir::Kernel& kernel, const Options& options) {
  Options for_any_shape = options;
  for_any_shape.inputs = {};
  try {
    return Pipeline(kernel, for_any_shape).guard();
  } catch (const verifier::TooComplex&) {
    return {kernel};
  }
}

ValueReport judge_values(const ir::Kernel& kernel, const Options& options) {
  try {
    return Pipeline(kernel, options).values();
  } catch (const verifier::TooComplex& error) {
    return {{Verdict::Unknown, fmt::format("the verifier cannot handle {}", error.what())}};
  }
}

Verification run_pipeline(const ir::Kernel& kernel, const Options& options) {
  Verification result;
  try {
    result = Pipeline(kernel, options).run();
  } catch (const verifier::TooComplex& error) {
    result = beyond_limits(kernel, fmt::format("the verifier cannot handle {}", error.what()));
  }
  if (options.judges_values && has_specification(kernel, options)) {
    result.report.outcomes.try_emplace(
        Property::Value, Outcome{Verdict::Unknown, "values are checked once the rest is sound"});
  }
  return result;
}

}  // namespace croq::verdict
