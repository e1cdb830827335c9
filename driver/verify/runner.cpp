#include "driver/verify/runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "driver/run/inputs.h"
#include "driver/verify/judge.h"
#include "support/codes/fault.h"
#include "support/error.h"

namespace croq::driver {
namespace {

// In the units of `verifier::Workload::steps`.
constexpr double kMaxStepsForWholeGrid = 3e5;
constexpr double kMaxStepsForWitness = 2e7;
constexpr double kMaxStepsForAllProbes = 3e6;

/// Only the main run may take more: as `--max-steps` says, or so many times its estimate.
constexpr int64_t kStepLimitOfSideRuns = 5'000'000;
constexpr double kStepsPerEstimatedStep = 16;

bool breaks_a_rule(const Finding& finding) {
  const FindingClass kind = finding.code->finding_class;
  return finding.severity == Severity::Error &&
         (kind == FindingClass::Hardware || kind == FindingClass::Language);
}

bool is_limit(const Finding& finding) { return finding.code == &codes::kLimitReached; }

}  // namespace

Runner::Runner(const ir::Kernel& kernel, const Options& options, interp::DeviceCode* device_code)
    : kernel_(kernel), options_(options), device_code_(device_code), given_(options.scenario) {
  if (!options.tensor_files.empty()) given_ = scenario_with_files(kernel, options);
}

bool Runner::is_given(const std::string& parameter) const {
  return options_.tensor_files.contains(parameter) || given_.ranges.contains(parameter) ||
         std::ranges::count(given_.data, parameter, &DataPoint::parameter) > 0;
}

const Run* Runner::run(const verifier::Analysis& analysis, Scenario scenario, Purpose purpose) {
  std::erase_if(scenario.ranges, [&](const auto& entry) { return is_given(entry.first); });
  std::erase_if(scenario.data, [&](const DataPoint& point) { return is_given(point.parameter); });
  scenario.ranges.insert(given_.ranges.begin(), given_.ranges.end());
  scenario.data.insert(scenario.data.end(), given_.data.begin(), given_.data.end());
  for (const auto& [name, value] : given_.scalars) scenario.scalars[name] = value;
  scenario.seed += given_.seed;

  const verifier::Workload work = verifier::workload_of(analysis, scenario);
  double steps = work.steps;
  if (!given_.blocks.empty()) {
    scenario.blocks = given_.blocks;
  } else if (steps <= kMaxStepsForWholeGrid || work.blocks <= std::ssize(work.samples)) {
    scenario.blocks.clear();
  } else if (scenario.blocks.empty()) {
    scenario.blocks = work.samples;
  }
  if (!scenario.blocks.empty()) steps *= std::ssize(scenario.blocks) / std::max(work.blocks, 1.0);
  if (purpose == Purpose::Witness && steps > kMaxStepsForWitness) return nullptr;
  if (purpose == Purpose::Probe) {
    if (probe_steps_ + steps > kMaxStepsForAllProbes) return nullptr;
    probe_steps_ += steps;
  }
  return run_exactly(scenario, purpose, steps);
}

const Run* Runner::run_exactly(const Scenario& scenario, Purpose purpose, double estimated_steps) {
  const auto known = std::ranges::find(runs_, scenario, &Run::scenario);
  if (known != runs_.end()) {
    if (purpose == Purpose::Witness) known->purpose = purpose;
    return &*known;
  }
  interp::RunResult result;
  try {
    result = execute(scenario, step_limit(purpose, estimated_steps));
  } catch (const UsageError&) {
    // A shape that we chose may be too large to allocate; one that the user gave must fit.
    if (purpose == Purpose::Main) throw;
    return nullptr;
  }
  Run run{scenario, purpose, std::move(result.findings)};
  run.conclusive = std::ranges::none_of(run.findings, [](const Finding& finding) {
    return finding.code->finding_class == FindingClass::Unsupported;
  });
  if (purpose != Purpose::Main) std::erase_if(run.findings, is_limit);
  // A GPU would not get past a broken rule, such as a grid of half a cluster.
  if (std::ranges::any_of(run.findings, breaks_a_rule))
    std::erase_if(run.findings, is_concurrency_fault);
  return &runs_.emplace_back(std::move(run));
}

std::optional<Run> Runner::look_for_unwritten(const Scenario& scenario, ir::BufferId output) const {
  interp::RunOptions how = run_options(options_);
  how.arithmetic = interp::Arithmetic::Fast;
  how.step_limit = kStepLimitOfSideRuns;
  const auto parameter = std::ranges::find(kernel_.parameters, output, &ir::Parameter::buffer);
  // An element counts as unwritten only if it keeps each of two different fillings.
  std::vector<bool> written;
  for (const std::byte filling : {std::byte{0}, std::byte{1}}) {
    const std::vector<interp::Argument> arguments = interp::make_arguments(kernel_, scenario, how);
    const interp::Tensor& tensor = arguments[parameter - kernel_.parameters.begin()].tensor;
    std::fill_n(tensor.data, tensor.bytes(), filling);
    const interp::RunResult result = interp::run(kernel_, arguments, how);
    if (!result.finished || !result.findings.empty()) return std::nullopt;
    written.resize(tensor.size());
    for (size_t at = 0; at < tensor.bytes(); ++at) {
      if (tensor.data[at] != filling) written[at / ir::byte_size(tensor.type)] = true;
    }
  }
  const auto unwritten = std::count(written.begin(), written.end(), false);
  if (unwritten == 0) return std::nullopt;
  Finding finding(
      codes::kOutputNotWritten, parameter->location,
      fmt::format("{} of the {} elements of `{}` are never written, though all are at whole tiles",
                  unwritten, written.size(), parameter->name));
  finding.severity = Severity::Warning;
  finding.hint = "round grids and loops up with `cdiv`, and guard the edge";
  finding.kernel = kernel_.name;
  finding.confirmed = true;
  finding.scenario = scenario;
  return Run{scenario, Purpose::Witness, {std::move(finding)}, true};
}

int64_t Runner::step_limit(Purpose purpose, double estimated_steps) const {
  if (purpose != Purpose::Main) {
    return std::min(options_.step_limit.value_or(INT64_MAX), kStepLimitOfSideRuns);
  }
  return options_.step_limit.value_or(std::clamp<double>(
      kStepsPerEstimatedStep * estimated_steps, kStepLimitOfSideRuns, interp::kDefaultStepLimit));
}

interp::RunResult Runner::execute(const Scenario& scenario, int64_t step_limit) const {
  Options options = options_;
  options.scenario = scenario;
  interp::RunOptions how = run_options(options);
  how.arithmetic = interp::Arithmetic::CheckOnly;
  how.device_code = device_code_;
  how.step_limit = step_limit;
  interp::RunResult result =
      interp::run(kernel_, load_inputs(kernel_, options, how).arguments, how);
  for (Finding& finding : result.findings) finding.scenario = scenario;
  return result;
}

}  // namespace croq::driver
