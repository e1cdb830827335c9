#include "verdict/value/one_run.h"

#include <algorithm>
#include <cmath>

#include "support/codes/fault.h"
#include "support/error.h"
#include "verdict/value/check.h"
#include "verdict/value/describe.h"

namespace croq::verdict {
namespace {

/// A run of up to so many steps, on so many elements, is always repeated.
constexpr int64_t kCheapSteps = 200'000;
constexpr int64_t kCheapElements = 1 << 20;
/// Beyond this, the wide copies of the tensors would take gigabytes.
constexpr int64_t kMaxElements = 1 << 27;

class OneRun {
 public:
  OneRun(const ir::Kernel& kernel, const Scenario& scenario, const Options& options)
      : kernel_(kernel),
        scenario_(scenario),
        options_(options),
        executor_(kernel, options, options.device_code),
        inputs_(executor_.draw(scenario)) {}

  std::optional<ValueFinding> check(Reason reason) {
    for (const Tolerance& tolerance :
         {Tolerance::of_formula(executor_.wide()), Tolerance::of_rounding(kernel_)}) {
      const Execution execution = executor_.run(inputs_, scenario_, tolerance.numbers);
      if (!execution.is_sound()) return std::nullopt;
      for (const bool is_contract : {true, false}) {
        if (auto found = judge(is_contract, execution, tolerance, reason)) return found;
      }
    }
    return std::nullopt;
  }

 private:
  /// Null if the kernel has no such one.
  std::unique_ptr<Specification> specification(bool is_contract) const {
    if (is_contract) {
      if (ir::contract_of(kernel_).guarantees.empty()) return nullptr;
      return contract_specification(kernel_, options_);
    }
    if (options_.reference.kernel == nullptr) return nullptr;
    return reference_specification(kernel_, options_);
  }

  std::optional<ValueFinding> judge(bool is_contract, const Execution& execution,
                                    const Tolerance& tolerance, Reason reason) {
    std::unique_ptr<Specification> own = specification(is_contract);
    if (!own) return std::nullopt;
    Judgement judgement = own->judge(inputs_, scenario_, execution, tolerance);
    if (judgement.mismatch && tolerance.numbers == Numbers::Real && reason == Reason::Check) {
      own = specification(is_contract);
      show_ordinary_inputs(*own, tolerance);
      judgement = own->judge(inputs_, scenario_, execution, tolerance);
    }
    if (judgement.fault) {
      judgement.fault->kernel = kernel_.name;
      judgement.fault->confirmed = true;
      judgement.fault->scenario = scenario_;
      return ValueFinding{std::move(*judgement.fault)};
    }
    if (!judgement.mismatch) return std::nullopt;
    if (!judgement.mismatch->is_complete) {
      Tolerance thorough = tolerance;
      thorough.is_thorough = true;
      Judgement whole = own->judge(inputs_, scenario_, execution, thorough);
      if (whole.mismatch) judgement = std::move(whole);
    }
    const Code* code = code_of(*judgement.mismatch, tolerance);
    return locate_fault(executor_,
                        {code, scenario_, own.get(), tolerance, std::move(*judgement.mismatch)});
  }

  /// A specification takes the usual size of the values from the first run that it judges. A result
  /// that is tiny only for the user's inputs need not be right to its own size.
  void show_ordinary_inputs(Specification& own, const Tolerance& tolerance) const {
    Options ordinary = options_;
    Scenario scenario = scenario_;
    for (const ir::Parameter& input : kernel_.parameters) {
      if (!input.buffer || !ir::is_float(kernel_[input.buffer].type)) continue;
      ordinary.inputs.files.erase(input.name);
      ordinary.inputs.arrays.erase(input.name);
      scenario.scalars.erase(input.name);
    }
    const Executor executor(kernel_, ordinary, options_.device_code);
    const TrialInputs inputs = executor.draw(scenario);
    const Execution execution = executor.run(inputs, scenario, Numbers::Real);
    if (execution.is_sound()) own.judge(inputs, scenario, execution, tolerance);
  }

  const ir::Kernel& kernel_;
  const Scenario& scenario_;
  const Options& options_;
  Executor executor_;
  TrialInputs inputs_;
};

/// Judges the outputs of a run that has been made, in their own types: wide copies would cost more
/// than the sample of the contract does.
bool looks_right(const ir::Kernel& kernel, const Scenario& scenario, const Options& options,
                 const std::vector<interp::Argument>& arguments, const interp::RunResult& result) {
  Execution execution{.values = {kernel, draw_arguments(kernel, scenario, options)},
                      .finished = true};
  for (const int place : ir::output_parameters(kernel))
    execution.values.at_exit[place].tensor = arguments[place].tensor;
  execution.values.result = result.tensor;
  const Judgement judgement = contract_specification(kernel, options)
                                  ->judge(TrialInputs(std::vector<interp::Argument>()), scenario,
                                          execution, Tolerance::of_rounding(kernel));
  return !judgement.mismatch && !judgement.fault;
}

/// A warning makes the result incomplete. A note is for a run that was never to be checked.
ValueFinding unchecked(const ir::Kernel& kernel, const std::string& why,
                       Severity severity = Severity::Warning) {
  Finding finding(codes::kLimitReached, kernel.location, "the values were not checked: " + why);
  finding.severity = severity;
  finding.kernel = kernel.name;
  return {std::move(finding)};
}

std::optional<ValueFinding> attempt(const ir::Kernel& kernel,
                                    const std::function<std::optional<ValueFinding>()>& work) {
  try {
    return work();
  } catch (const UsageError& error) {
    return unchecked(kernel, error.what());
  } catch (const Cancelled& error) {
    return unchecked(kernel, error.what());
  } catch (const interp::OutOfWork&) {
    return unchecked(kernel, "the contract takes too long to compute");
  }
}

}  // namespace

std::optional<ValueFinding> check_one_run(const ir::Kernel& kernel, const Scenario& scenario,
                                          const Options& options, Reason reason) {
  if (!has_specification(kernel, options)) return std::nullopt;
  // Other blocks may have a part in the same elements. `verify` samples only where none has.
  if (!scenario.blocks.empty() && reason != Reason::Replay) return std::nullopt;
  return attempt(kernel, [&] { return OneRun(kernel, scenario, options).check(reason); });
}

std::optional<ValueFinding> check_after_run(const ir::Kernel& kernel, const Scenario& scenario,
                                            const Options& options,
                                            const std::vector<interp::Argument>& arguments,
                                            const interp::RunResult& result) {
  if (!has_specification(kernel, options)) return std::nullopt;
  int64_t elements = result.tensor.data == nullptr ? 0 : result.tensor.size();
  for (const interp::Argument& argument : arguments)
    elements += argument.tensor.data == nullptr ? 0 : argument.tensor.size();
  if (elements > kMaxElements)
    return unchecked(kernel, "the tensors are too large", Severity::Note);
  if (!scenario.blocks.empty()) return unchecked(kernel, "only some blocks ran", Severity::Note);
  const bool is_cheap = result.steps <= kCheapSteps && elements <= kCheapElements;
  const bool has_whole_outputs =
      options.reference.kernel == nullptr && (!kernel.result || !result.tensor.shape.empty());
  return attempt(kernel, [&]() -> std::optional<ValueFinding> {
    if (!is_cheap && has_whole_outputs && looks_right(kernel, scenario, options, arguments, result))
      return std::nullopt;
    return OneRun(kernel, scenario, options).check(Reason::Check);
  });
}

}  // namespace croq::verdict
