#include "verdict/runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "interp/contract/entry.h"
#include "ir/contract.h"
#include "support/codes/fault.h"
#include "support/codes/language.h"
#include "support/error.h"
#include "verdict/judge.h"
#include "verdict/unwritten.h"

namespace croq::verdict {
namespace {

// In the units of `verifier::Workload::steps`.
constexpr double kMaxStepsWithoutSampling = 3e5;
constexpr double kLeastStepsForWitness = 1e6;
constexpr double kMaxStepsForWitness = 2e7;
/// Of those, for filling its inputs: about 10^8 elements.
constexpr double kMaxFillingForWitness = 6e6;
constexpr double kMaxStepsForWholeGrid = 5e7;
constexpr double kMaxStepsForAllProbes = 1.5e6;
constexpr double kInputElementsPerStep = 16;
constexpr int64_t kDrawingPerStep = 8;

/// Unless `--max-steps` is given. The main run may take so many times its estimate.
constexpr int64_t kStepLimitOfSideRuns = 5'000'000;
constexpr double kStepsPerEstimatedStep = 16;
/// A cross-check that would take more than the first is stopped at the second.
constexpr double kMaxStepsForCrossCheck = 1.5e6;
constexpr int64_t kStepLimitOfBeginning = 200'000;
constexpr int64_t kStepLimitOfSpreadBeginning = 10'000;
/// Enough for two tiles of rows. Random data would otherwise have a loop run 2^31 times.
constexpr int64_t kSpanOfCounts = 160;

bool is_limit(const Finding& finding) { return finding.code == &codes::kLimitReached; }

/// Whether it is a read beyond a tensor of integers that a `requires` speaks of.
bool overruns_table(const ir::Kernel& kernel, const Finding& finding) {
  if (finding.code != &codes::kIndexOutOfBounds || is_ignored(kernel, finding)) return false;
  return std::ranges::any_of(kernel.exprs, [&](const ir::Expr& expr) {
    if (expr.op != ir::Op::Load || expr.location != finding.location || ir::is_float(expr.type))
      return false;
    const auto input =
        std::ranges::find(kernel.parameters, kernel[expr.view].buffer, &ir::Parameter::buffer);
    return input != kernel.parameters.end() && ir::is_constrained(kernel, *input);
  });
}

}  // namespace

Runner::Runner(const ir::Kernel& kernel, const Options& options)
    : kernel_(kernel),
      options_(options),
      given_(interp::implied_scenario(kernel, options.inputs)),
      contract_(std::make_shared<ContractSearch>(kernel, options, given_)),
      side_step_limit_(kStepLimitOfSideRuns) {}

interp::RunOptions Runner::run_options(const Scenario& scenario) const {
  return {.target = options_.target,
          .seed = scenario.seed,
          .jobs = options_.jobs,
          .blocks = scenario.blocks,
          .cancellation = options_.cancellation};
}

bool Runner::is_given(const std::string& parameter) const {
  return options_.inputs.has_tensor(parameter) || given_.ranges.contains(parameter) ||
         given_.scalars.contains(parameter) ||
         std::ranges::count(given_.data, parameter, &DataPoint::parameter) > 0;
}

std::optional<Location> Runner::unmet_assert() const {
  if (contract_->unmet) return contract_->unmet->location;
  return preconditions_ ? preconditions_->unmet : std::nullopt;
}

std::optional<Scenario> Runner::complete(const verifier::Analysis& analysis, Scenario scenario) {
  const auto is_overruled = [&](const auto& entry) { return is_given(entry.first); };
  std::erase_if(scenario.ranges, is_overruled);
  std::erase_if(scenario.data, [&](const DataPoint& point) { return is_given(point.parameter); });
  for (const ir::Parameter& parameter : kernel_.parameters) {
    if (parameter.kind == ir::ParameterKind::Tensor && is_given(parameter.name))
      scenario.scalars.erase(parameter.name);
  }
  for (const ir::Parameter* count : verifier::loop_counts(analysis)) {
    if (is_given(count->name) || ir::is_constrained(kernel_, *count) ||
        scenario.scalars.contains(count->name))
      continue;
    const int64_t most = std::min(ir::highest(kernel_[count->buffer].type), kSpanOfCounts);
    DataRange& range = scenario.ranges.try_emplace(count->name, DataRange{0, most}).first->second;
    range.high =
        std::min(range.high - kSpanOfCounts, std::max<int64_t>(range.low, 0)) + kSpanOfCounts;
  }
  scenario.ranges.insert(given_.ranges.begin(), given_.ranges.end());
  scenario.data.insert(scenario.data.end(), given_.data.begin(), given_.data.end());
  for (const auto& [name, value] : given_.scalars) scenario.scalars[name] = value;
  scenario.seed += given_.seed;
  if (!preconditions_)
    preconditions_ = std::make_shared<PreconditionSearch>(analysis.symbolic(), given_);
  const std::optional<Scenario> asserted =
      preconditions_->satisfied_near(std::move(scenario), analysis.requirements());
  return asserted ? contract_->satisfied_near(analysis, *asserted) : std::nullopt;
}

const Run* Runner::run(const verifier::Analysis& analysis, const Scenario& wanted, Purpose purpose,
                       Grid grid) {
  if (purpose == Purpose::Probe && probe_steps_ >= kMaxStepsForAllProbes) return nullptr;
  const int64_t drawn = contract_->work;
  std::optional<Scenario> scenario = complete(analysis, wanted);
  if (purpose == Purpose::Probe)
    probe_steps_ += static_cast<double>(contract_->work - drawn) / kDrawingPerStep;
  if (!scenario) return nullptr;
  const verifier::Workload work = verifier::workload_of(analysis, *scenario);
  // A run on chosen blocks leaves a large input zero, unless it is told what to put there.
  const double filling = work.data / kInputElementsPerStep;
  double steps = work.steps;
  if (!given_.blocks.empty()) {
    scenario->blocks = given_.blocks;
  } else if (grid == Grid::Whole ||
             (filling <= kMaxStepsWithoutSampling &&
              (steps <= kMaxStepsWithoutSampling || work.blocks <= std::ssize(work.samples)))) {
    scenario->blocks.clear();
  } else if (scenario->blocks.empty()) {
    scenario->blocks = work.samples;
  }
  const bool may_spread = work.orders_blocks && purpose == Purpose::CrossCheck;
  if (!scenario->blocks.empty() && !work.is_indivisible && !may_spread)
    steps *= std::ssize(scenario->blocks) / std::max(work.blocks, 1.0);
  const bool is_filled = scenario->blocks.empty() || !scenario->ranges.empty() ||
                         purpose == Purpose::Probe || kernel_.contract;
  if (is_filled) steps += filling;
  if (is_filled && purpose == Purpose::Witness && grid != Grid::Whole &&
      filling > kMaxFillingForWitness)
    return nullptr;
  if (grid == Grid::Whole ? steps > kMaxStepsForWholeGrid
                          : purpose == Purpose::Witness && steps > kMaxStepsForWitness) {
    return nullptr;
  }
  if (purpose == Purpose::Probe) {
    if (probe_steps_ + steps * step_cost_ > kMaxStepsForAllProbes) return nullptr;
    probe_steps_ += steps * step_cost_;
  }
  // The limit is for each block, and those that are waited for are run too.
  beginning_limit_ = may_spread ? kStepLimitOfSpreadBeginning : kStepLimitOfBeginning;
  // A step costs as much as its tiles, and only data can make a finite run far longer than this.
  side_step_limit_ = kStepLimitOfSideRuns;
  if (analysis.all_loops_end() && !verifier::loop_counts(analysis).empty()) {
    const double allowed =
        std::max(kStepsPerEstimatedStep * steps,
                 purpose == Purpose::Witness ? kLeastStepsForWitness : kMaxStepsWithoutSampling);
    side_step_limit_ =
        std::min<double>(allowed * work.statements / work.steps, kStepLimitOfSideRuns);
  }
  const Run* run = run_exactly(*scenario, purpose, steps);
  if (run == nullptr) return run;
  const auto cost = static_cast<double>(run->steps + run->overhead);
  if (purpose == Purpose::Probe) probe_steps_ += std::max(cost - steps * step_cost_, 0.0);
  if (purpose == Purpose::Main) step_cost_ = std::max(cost / steps, 1.0);
  return run;
}

const Run* Runner::run_exactly(const Scenario& scenario, Purpose purpose, double estimated_steps) {
  const auto known = std::ranges::find_if(runs_, [&](const Run& run) {
    const bool gets_further = run.limit && purpose == Purpose::Main && run.purpose != purpose;
    return run.scenario == scenario && !run.never_written && !gets_further;
  });
  if (known == runs_.end())
    return execute({scenario, purpose}, step_limit(purpose, estimated_steps));
  if (purpose == Purpose::Witness) known->purpose = purpose;
  return &*known;
}

const Run* Runner::run_without(const Run& partial, interp::Element never_written) {
  return execute(
      {.scenario = partial.scenario, .purpose = Purpose::Witness, .never_written = never_written},
      step_limit(Purpose::Witness, INFINITY));
}

const Run* Runner::execute(Run run, int64_t step_limit) {
  interp::GivenInputs inputs = options_.inputs;
  inputs.scenario = run.scenario;
  interp::RunOptions how = run_options(run.scenario);
  how.arithmetic = interp::Arithmetic::CheckOnly;
  how.device_code = options_.device_code;
  how.step_limit = step_limit;
  how.never_written = run.never_written;
  const auto make = [&](const interp::RunOptions& now) {
    interp::Inputs drawn = interp::load_inputs(kernel_, inputs, now);
    run.overhead += drawn.work / kDrawingPerStep;
    return std::move(drawn.arguments);
  };
  const bool is_typical = run.purpose == Purpose::Main || run.purpose == Purpose::CrossCheck;
  try {
    interp::RunResult result = interp::run(kernel_, make, how);
    run.findings = std::move(result.findings);
    run.excused_stores = result.excused_stores;
    run.needs_start_order = result.needs_start_order;
    run.steps = result.steps;
    run.overhead += result.overhead;
  } catch (const Cancelled&) {
    return nullptr;
  } catch (const UsageError&) {
    // A shape that we chose may be too large to allocate; one that the user gave must fit.
    if (is_typical && given_ != Scenario{.seed = given_.seed}) throw;
    return nullptr;
  }
  // Inputs that we chose, and that the contract does not allow, show nothing.
  const auto is_breach = [&](const Finding& finding) {
    return interp::is_breach(kernel_, finding);
  };
  if (std::ranges::any_of(run.findings, is_breach) && !(is_typical && options_.inputs.has_any()))
    return nullptr;
  for (Finding& finding : run.findings) finding.scenario = run.scenario;
  run.conclusive = std::ranges::none_of(run.findings, [](const Finding& finding) {
    return finding.code->finding_class == FindingClass::Unsupported;
  });
  if (const auto limit = std::ranges::find_if(run.findings, is_limit);
      limit != run.findings.end()) {
    run.limit = *limit;
    if (run.purpose == Purpose::Probe) probe_steps_ += kMaxStepsForAllProbes / 2;
    if (run.purpose != Purpose::Main) run.findings.erase(limit);
  }
  std::erase_if(run.findings, [&](const Finding& finding) {
    return finding.code == &codes::kGridLimit && !reports_grid_limits;
  });
  // A GPU would not get past a broken rule, such as a grid of half a cluster.
  const auto breaks_a_rule = [&](const Finding& finding) {
    const FindingClass kind = finding.code->finding_class;
    return finding.severity == Severity::Error && !is_ignored(kernel_, finding) &&
           finding.code != &codes::kGridLimit &&
           (kind == FindingClass::Hardware || kind == FindingClass::Language);
  };
  if (std::ranges::any_of(run.findings, breaks_a_rule))
    std::erase_if(run.findings, is_concurrency_fault);
  // Beyond its end a table reads as zeros, which send every block to one place.
  const auto overruns = [&](const Finding& finding) { return overruns_table(kernel_, finding); };
  if (std::ranges::any_of(run.findings, overruns))
    std::erase_if(run.findings, [](const Finding& one) { return one.code == &codes::kRaceBlocks; });
  return &runs_.emplace_back(std::move(run));
}

std::optional<Run> Runner::look_for_unwritten(const Scenario& scenario, ir::BufferId output) const {
  interp::RunOptions how = run_options(options_.inputs.scenario);
  how.arithmetic = interp::Arithmetic::Fast;
  how.step_limit = kStepLimitOfSideRuns;
  std::optional<Finding> finding = find_unwritten(kernel_, output, scenario, how);
  if (!finding) return std::nullopt;
  return Run{scenario, Purpose::Witness, {std::move(*finding)}, true};
}

int64_t Runner::step_limit(Purpose purpose, double estimated_steps) const {
  const bool cannot_end =
      std::isfinite(estimated_steps) && estimated_steps > 8.0 * interp::kDefaultStepLimit;
  if (purpose == Purpose::Main && !cannot_end) {
    return options_.step_limit.value_or(std::clamp<double>(
        kStepsPerEstimatedStep * estimated_steps, kStepLimitOfSideRuns, interp::kDefaultStepLimit));
  }
  const bool is_long = purpose == Purpose::CrossCheck && estimated_steps > kMaxStepsForCrossCheck;
  return options_.step_limit.value_or(is_long ? beginning_limit_ : side_step_limit_);
}

}  // namespace croq::verdict
