// Proofs come first. Each doubt that is left gives a witness, which is run; a doubt that a run
// confirms may be ruled out by a requirement, under which the kernel is analysed again. What is
// still unproved at the end is searched on further shapes. A run's finding overrides any proof.

#include "driver/verify/pipeline.h"

#include <fmt/core.h>

#include <algorithm>

#include "driver/verify/judge.h"
#include "ir/walk.h"
#include "support/codes/fault.h"
#include "support/error.h"
#include "verifier/entry_checks.h"
#include "verifier/remedies.h"

namespace croq::driver {
namespace {

using verifier::Claim;
using verifier::Doubt;
using verifier::Requirements;

constexpr int kMaxRounds = 8;
constexpr size_t kMaxWitnessesPerRound = 12;
constexpr size_t kMaxSearchedShapes = 24;
constexpr double kMaxStepsWithArithmetic = 1e5;
/// Further schedules and data for the typical shape, where something is unproved.
constexpr uint64_t kExtraSeeds = 2;
constexpr std::array<DataRange, 3> kUnusualData = {{{0, 2}, {-200, 200}, {-60000, 60000}}};

bool is_fault(const Finding& finding) {
  return finding.severity != Severity::Note &&
         finding.code->finding_class != FindingClass::Unsupported;
}

bool shows_fault(const Run* run) {
  return run != nullptr && std::ranges::any_of(run->findings, is_fault);
}

bool is_note(const Doubt& doubt) {
  return doubt.obligation.code != nullptr && doubt.obligation.code->severity == Severity::Note;
}

template <typename Op>
const ir::Stmt* first_of(const ir::Kernel& kernel) {
  const ir::Stmt* found = nullptr;
  ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    if (found == nullptr && std::holds_alternative<Op>(stmt.op)) found = &stmt;
  });
  return found;
}

verifier::SolverOptions solver_options(const ir::Kernel& kernel, const Options& options,
                                       const VerifySettings& settings) {
  verifier::SolverOptions result{.deadline = options.deadline};
  if (!settings.smt_directory.empty()) {
    result.dump_prefix = fmt::format("{}/{}-", settings.smt_directory, kernel.name);
  }
  return result;
}

Verification beyond_limits(const ir::Kernel& kernel, const std::string& reason) {
  Verification result{{.name = kernel.name}, {{codes::kLimitReached, kernel.location, reason}}};
  result.findings.back().kernel = kernel.name;
  result.report.outcomes.emplace().fill({Verdict::Unknown, reason});
  return result;
}

class Pipeline {
 public:
  Pipeline(const ir::Kernel& kernel, const Options& options, const VerifySettings& settings)
      : kernel_(kernel),
        settings_(settings),
        subject_(kernel, solver_options(kernel, options, settings)),
        runner_(kernel, options, settings.device_code) {}

  Verification run() {
    const Requirements pins = subject_.pins_of(runner_.given());
    if (!subject_.is_satisfiable()) return refuse(impossible_asserts());
    if (!subject_.has_small_shape) {
      return beyond_limits(kernel_, "at every shape, a tensor has 2^31 elements or more");
    }
    if (!subject_.is_satisfiable(pins)) return refuse(broken_asserts());
    infer_requirements(pins);
    if (!is_wholly_proved() && !has_certain_error() && !one_run_is_proof()) search();
    return conclude(judge(*analysis_, typical_, runner_));
  }

  GuardedKernel guard() {
    if (!subject_.is_satisfiable()) return {kernel_};
    only_witnesses_ = true;
    infer_requirements({});
    const Requirements& requirements = analysis_->requirements();
    const bool on_data = std::ranges::any_of(requirements, &verifier::Requirement::tensor);
    return {verifier::with_entry_checks(subject_, requirements),
            !on_data && !analysis_->why_not_proved(Property::Bounds)};
  }

 private:
  void infer_requirements(const Requirements& pins) {
    analyse(pins);
    for (int round = 1; round <= kMaxRounds; ++round) {
      const Requirements more = investigate();
      if (more.empty() || round == kMaxRounds) break;
      Requirements all = analysis_->requirements();
      all.insert(all.end(), more.begin(), more.end());
      analyse(verifier::without_redundancy(subject_, std::move(all)));
    }
  }

  void tell(std::string_view activity) const {
    if (settings_.progress) settings_.progress(fmt::format("{} `{}`", activity, kernel_.name));
  }

  Finding impossible_asserts() {
    Finding finding(codes::kAssertsUnsatisfiable, subject_.impossible_assert(),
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
      for (Finding finding : runner_.run_exactly(scenario, Purpose::Main)->findings) {
        finding.scenario.blocks = given.blocks;
        if (finding.code == &codes::kAssertFailed) return finding;
      }
    }
    throw UsageError(
        fmt::format("no shape with {} satisfies the asserts of `{}` and keeps its "
                    "tensors under 2^31 elements",
                    describe_shape(given), kernel_.name));
  }

  Verification refuse(Finding finding) const {
    Verification result{{.name = kernel_.name}, {std::move(finding)}};
    result.report.outcomes.emplace().fill({Verdict::Unknown, "the asserts do not hold"});
    (*result.report.outcomes)[static_cast<size_t>(Property::Bounds)] = {Verdict::Failed};
    return result;
  }

  void analyse(Requirements requirements) {
    tell("proving");
    analysis_.emplace(subject_, std::move(requirements));
    // Any other doubt may lead to a requirement, and this is the costly part to do again.
    if (std::ranges::all_of(analysis_->doubts(), is_note)) analysis_->prove_concurrency();
    examined_ = 0;
    if (only_witnesses_) return;
    tell("running");
    const std::optional<Scenario> typical = verifier::typical_scenario(*analysis_);
    main_run_ = nullptr;
    if (!typical) return;
    typical_ = *typical;
    // Against a whole proof, a run is only a cross-check and need not be endless.
    const bool must_fit = runner_.given() != Scenario{.seed = runner_.given().seed};
    main_run_ = runner_.run(*analysis_, typical_,
                            is_wholly_proved() && !must_fit ? Purpose::Witness : Purpose::Main);
  }

  /// Replays the doubts, and returns requirements that rule some of the real ones out.
  Requirements investigate() {
    Requirements more = examine_new_doubts();
    if (!more.empty() || has_certain_error()) return more;
    analysis_->prove_concurrency();
    more = examine_new_doubts();
    return more.empty() && !has_certain_error() ? examine_outputs() : more;
  }

  /// An output that is whole at regular shapes was surely meant to be whole at all.
  Requirements examine_outputs() {
    const auto is_implied = [&](const verifier::Requirement& multiple) {
      return analysis_->domain().lower(multiple.condition).is_true();
    };
    if (std::ranges::all_of(subject_.regularity(), is_implied)) return {};
    for (const auto& [output, doubt] : analysis_->uncovered_outputs()) {
      const std::optional<Scenario> witness = verifier::witness_for(*analysis_, doubt, false);
      if (!witness || verifier::workload_of(*analysis_, *witness).steps > kMaxStepsWithArithmetic)
        continue;
      std::optional<Run> run = runner_.look_for_unwritten(*witness, output);
      Requirements multiples = run ? verifier::remedies_for(*analysis_, {&doubt}) : Requirements();
      if (multiples.empty()) continue;
      runner_.add(std::move(*run));
      return multiples;
    }
    return {};
  }

  Requirements examine_new_doubts() {
    const std::vector<Doubt>& doubts = analysis_->doubts();
    std::vector<const Doubt*> confirmed;
    const Doubt* unseen_overflow = nullptr;
    const size_t end = std::min(doubts.size(), examined_ + kMaxWitnessesPerRound);
    for (size_t nth = std::exchange(examined_, doubts.size()); nth < end; ++nth) {
      const Doubt& doubt = doubts[nth];
      const Claim claim = doubt.obligation.claim;
      const bool concurrent = claim >= Claim::Pairing && claim <= Claim::RaceFree;
      // No requirement may excuse a fault of synchronisation that a regular shape has too.
      if (concurrent && (has_certain_error(true) || replays(doubt, true))) continue;
      if (claim == Claim::Initialised && has_certain_error()) continue;
      if (replays(doubt, false)) {
        if (!is_note(doubt)) confirmed.push_back(&doubt);
      } else if (claim == Claim::Overflow) {
        unseen_overflow = &doubt;
      }
    }
    if (!confirmed.empty()) return verifier::remedies_for(*analysis_, confirmed);
    return unseen_overflow != nullptr ? verifier::size_limit_for(*analysis_, *unseen_overflow)
                                      : Requirements();
  }

  bool replays(const Doubt& doubt, bool regular) {
    tell("replaying a counterexample of");
    const std::optional<Scenario> witness = verifier::witness_for(*analysis_, doubt, regular);
    return witness && shows_fault(runner_.run(*analysis_, *witness, Purpose::Witness));
  }

  /// Whether a race, a barrier fault or a deadlock has shown at a regular shape.
  bool has_certain_error(bool by_witness = false) const {
    return std::ranges::any_of(runner_.runs(), [&](const Run& run) {
      return (!by_witness || run.purpose == Purpose::Witness) &&
             subject_.is_regular(run.scenario) &&
             std::ranges::any_of(run.findings, is_concurrency_fault);
    });
  }

  bool is_wholly_proved() const {
    return std::ranges::none_of(kProperties, [&](Property property) {
      return analysis_->why_not_proved(property).has_value();
    });
  }

  /// With one shape and nothing steered by data, every execution makes the same accesses. The race
  /// detector judges all schedules that pair the synchronisation alike, which barriers always do
  /// and events do once their pairing is proved.
  bool one_run_is_proof() const {
    const bool one_shape = std::ranges::all_of(subject_.inputs, [&](const verifier::Input& input) {
      return analysis_->domain().lower(input.symbol).is_literal();
    });
    const bool pairs_alike = first_of<ir::NamedBarrier>(kernel_) == nullptr &&
                             ((first_of<ir::WaitEvent>(kernel_) == nullptr &&
                               first_of<ir::WaitFuture>(kernel_) == nullptr) ||
                              !analysis_->why_not_proved(Property::Barrier));
    return one_shape && pairs_alike && !subject_.flow.depends_on_data() &&
           first_of<ir::Call>(kernel_) == nullptr &&
           first_of<ir::Unsupported>(kernel_) == nullptr && main_run_ != nullptr &&
           main_run_->conclusive && main_run_->scenario.blocks.empty() && !shows_fault(main_run_);
  }

  void search() {
    if (main_run_ == nullptr || !main_run_->conclusive) return;
    tell("testing");
    std::vector<Scenario> scenarios = verifier::scenarios_around(*analysis_, typical_);
    scenarios.resize(std::min(scenarios.size(), kMaxSearchedShapes));
    scenarios.insert(scenarios.end(), kExtraSeeds, typical_);
    // The usual inputs are seldom large, or all of one sign, so some branches would never be taken.
    for (const DataRange& range : kUnusualData) {
      Scenario unusual = typical_;
      for (const ir::Parameter& parameter : kernel_.parameters) {
        if (parameter.kind == ir::ParameterKind::Tensor &&
            subject_.flow.of(parameter.buffer) != verifier::Reach::Nothing) {
          unusual.ranges.try_emplace(parameter.name, range);
        }
      }
      if (unusual != typical_) scenarios.insert(scenarios.begin(), unusual);
    }
    for (size_t nth = 0; nth < scenarios.size() && !has_certain_error(); ++nth) {
      // An unproved kernel is tried on a new schedule and new data each time.
      scenarios[nth].seed = nth + 1;
      runner_.run(*analysis_, scenarios[nth], Purpose::Probe);
    }
  }

  /// Why nothing can be said to be tested, or empty.
  std::string why_incomplete(Findings& findings) const {
    const auto is_unsupported = [](const Finding& finding) {
      return finding.code->finding_class == FindingClass::Unsupported;
    };
    const ir::Stmt* unreached = first_of<ir::Unsupported>(kernel_);
    if (unreached != nullptr && std::ranges::none_of(findings, is_unsupported)) {
      findings.emplace_back(codes::kUnsupported, unreached->location,
                            std::get<ir::Unsupported>(unreached->op).what + " is not modelled");
      findings.back().kernel = kernel_.name;
    }
    const auto found = std::ranges::find_if(findings, is_unsupported);
    if (found != findings.end())
      return fmt::format("line {}: {}", found->location.line, found->message);
    return std::ranges::any_of(runner_.runs(), &Run::conclusive) ? "" : "no shape could be run";
  }

  Verification conclude(Findings findings) const {
    KernelReport report{.name = kernel_.name};
    if (is_wholly_proved()) {
      std::erase_if(findings,
                    [](const Finding& finding) { return finding.code == &codes::kLimitReached; });
    }
    const std::string incomplete = why_incomplete(findings);
    const auto escapes_requirements = [&](const Finding& finding) {
      return is_fault(finding) &&
             std::ranges::all_of(analysis_->requirements(), [&](const verifier::Requirement& one) {
               return subject_.satisfies(finding.scenario, one);
             });
    };
    // A run that contradicts a proof discredits the others too.
    const bool refuted = std::ranges::any_of(findings, [&](const Finding& finding) {
      const std::optional<Property> property = property_of(finding.code->finding_class);
      return escapes_requirements(finding) && property && !analysis_->why_not_proved(*property);
    });
    const bool by_run = one_run_is_proof() && std::ranges::none_of(findings, escapes_requirements);
    report.outcomes.emplace();
    for (const Property property : kProperties) {
      Outcome& outcome = (*report.outcomes)[static_cast<size_t>(property)];
      std::optional<std::string> reason =
          by_run ? std::nullopt : analysis_->why_not_proved(property);
      if (!reason && refuted) reason = "a run contradicted a proof, which is a defect of Croq";
      if (std::ranges::any_of(findings, [&](const Finding& finding) {
            return is_fault(finding) && property_of(finding.code->finding_class) == property;
          })) {
        outcome = {Verdict::Failed};
      } else if (!reason) {
        outcome = {Verdict::Proved};
      } else {
        outcome = incomplete.empty() ? Outcome{Verdict::Tested, *reason}
                                     : Outcome{Verdict::Unknown, incomplete};
      }
    }
    for (const verifier::Requirement& requirement : analysis_->requirements()) {
      report.requirements.push_back(requirement.text);
    }
    for (const Run& run : runner_.runs()) {
      if (run.conclusive) report.runs.push_back(run.scenario);
    }
    return {std::move(report), std::move(findings)};
  }

  const ir::Kernel& kernel_;
  const VerifySettings& settings_;
  verifier::Subject subject_;
  Runner runner_;
  std::optional<verifier::Analysis> analysis_;
  /// How many of its doubts have been looked at.
  size_t examined_ = 0;
  Scenario typical_;
  const Run* main_run_ = nullptr;
  bool only_witnesses_ = false;
};

}  // namespace

GuardedKernel guard_kernel(const ir::Kernel& kernel, const Options& options) {
  Options for_any_shape = options;
  for_any_shape.scenario = {};
  for_any_shape.tensor_files.clear();
  const VerifySettings settings;
  try {
    return Pipeline(kernel, for_any_shape, settings).guard();
  } catch (const verifier::TooComplex&) {
    return {kernel};
  }
}

Verification run_pipeline(const ir::Kernel& kernel, const Options& options,
                          const VerifySettings& settings) {
  try {
    return Pipeline(kernel, options, settings).run();
  } catch (const verifier::TooComplex& error) {
    return beyond_limits(kernel, fmt::format("the verifier cannot handle {}", error.what()));
  }
}

}  // namespace croq::driver
