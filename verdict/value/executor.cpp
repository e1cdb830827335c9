#include "verdict/value/executor.h"

#include <cmath>

#include "interp/observer.h"
#include "interp/state/lanes.h"
#include "ir/query.h"
#include "verdict/judge.h"

namespace croq::verdict {
namespace {

using interp::Tensor;

/// Notes which statement last stored each element of global memory.
class StoreLog : public interp::Observer {
 public:
  void on_elements(const interp::Access& access, const interp::Allocation& allocation,
                   const interp::ActiveLanes& active, const int64_t* elements) override {
    if (!is_store(access, allocation)) return;
    for (int lane = 0; lane < active.size(); ++lane) {
      if (elements[lane] >= 0) on_run(access, allocation, elements[lane], 1);
    }
  }

  void on_run(const interp::Access& access, const interp::Allocation& allocation, int64_t first,
              int64_t count) override {
    if (!is_store(access, allocation)) return;
    Tensor& log = logs[allocation.tensor.data];
    if (log.data == nullptr || log.size() != allocation.size())
      log = Tensor::zeros(ir::Type::U32, {allocation.size()});
    for (int64_t at = first; at < first + count; ++at)
      interp::write_element(log.type, log.element(at), {access.stmt.index() + 1});
  }

  /// By the address of a tensor's elements.
  std::map<const std::byte*, Tensor> logs;

 private:
  static bool is_store(const interp::Access& access, const interp::Allocation& allocation) {
    return access.kind != interp::AccessKind::Read && allocation.storage == ir::Storage::Global;
  }
};

void blank_unwritten(Execution& execution, ir::TensorRef output) {
  const Tensor& tensor = execution.values[output];
  if (tensor.type != ir::Type::F64) return;
  const auto log = execution.writers.find(output.parameter);
  const auto* writers =
      log == execution.writers.end() ? nullptr : reinterpret_cast<uint32_t*>(log->second.data);
  auto* values = reinterpret_cast<double*>(tensor.data);
  for (int64_t at = 0, size = tensor.size(); at < size; ++at) {
    if (writers == nullptr || writers[at] == 0) values[at] = NAN;
  }
}

}  // namespace

TrialInputs::TrialInputs(std::vector<interp::Argument> drawn) : own(drawn), wide(std::move(drawn)) {
  for (interp::Argument& argument : wide) argument.tensor = widened(argument.tensor);
}

ir::StmtId Execution::writer_of(ir::TensorRef tensor, int64_t element) const {
  const auto log = writers.find(tensor.parameter);
  const int64_t number = log == writers.end() ? 0 : log->second.at(element).integer;
  return number == 0 ? ir::StmtId() : ir::StmtId(number - 1);
}

Executor::Executor(const ir::Kernel& kernel, const Options& options,
                   interp::DeviceCode* device_code)
    : kernel_(kernel),
      options_(options),
      device_code_(device_code),
      wide_(kernel),
      written_(ir::written_buffers(kernel)) {}

std::vector<interp::Argument> draw_arguments(const ir::Kernel& kernel, const Scenario& scenario,
                                             const Options& options) {
  interp::GivenInputs given = options.inputs;
  given.scenario = scenario;
  return interp::load_inputs(kernel, given, {.cancellation = options.cancellation}).arguments;
}

TrialInputs Executor::draw(const Scenario& scenario) const {
  return TrialInputs(draw_arguments(kernel_, scenario, options_));
}

Execution Executor::run(const TrialInputs& inputs, const Scenario& scenario,
                        Numbers numbers) const {
  const bool is_wide = numbers == Numbers::Wide;
  StoreLog log;
  std::map<int, const std::byte*> outputs;
  Execution execution = run(is_wide ? wide_.kernel : kernel_, inputs, scenario,
                            is_wide ? interp::Arithmetic::Fast : interp::Arithmetic::Exact,
                            scenario.blocks.empty() ? nullptr : &log, outputs);
  for (const auto& [place, address] : outputs) {
    if (log.logs.contains(address)) execution.writers[place] = log.logs.at(address);
    if (execution.is_sample) blank_unwritten(execution, {place, /*at_exit=*/true});
  }
  return execution;
}

Execution Executor::run(const ir::Kernel& variant, const TrialInputs& inputs,
                        const Scenario& scenario, interp::Arithmetic arithmetic,
                        interp::Observer* observer) const {
  std::map<int, const std::byte*> outputs;
  return run(variant, inputs, scenario, arithmetic, observer, outputs);
}

Execution Executor::run(const ir::Kernel& variant, const TrialInputs& inputs,
                        const Scenario& scenario, interp::Arithmetic arithmetic,
                        interp::Observer* observer,
                        std::map<int, const std::byte*>& outputs) const {
  std::vector<interp::Argument> arguments = inputs.own;
  for (int place = 0; place < std::ssize(arguments); ++place) {
    const ir::BufferId buffer = variant.parameters[place].buffer;
    if (!buffer) continue;
    Tensor& tensor = arguments[place].tensor;
    if (variant[buffer].type != tensor.type) tensor = inputs.wide[place].tensor;
    if (!written_[buffer.index()]) continue;
    tensor = tensor.clone();
    outputs[place] = tensor.data;
  }
  interp::RunResult result =
      interp::run(variant, arguments,
                  {.target = options_.target,
                   .arithmetic = arithmetic,
                   .seed = scenario.seed,
                   .jobs = options_.jobs,
                   .blocks = scenario.blocks,
                   .step_limit = options_.step_limit.value_or(interp::kDefaultStepLimit),
                   .cancellation = options_.cancellation,
                   .device_code = device_code_,
                   .observer = observer});
  Execution execution{.values = {kernel_, inputs.own},
                      .finished = result.finished,
                      .is_sample = !scenario.blocks.empty()};
  work_ += result.steps + result.overhead;
  for (Finding& finding : result.findings) {
    if (finding.severity != Severity::Note && !is_ignored(kernel_, finding))
      execution.faults.push_back(std::move(finding));
  }
  interp::CallValues& values = execution.values;
  values.at_entry = values.at_exit = inputs.wide;
  for (const auto& [place, address] : outputs)
    values.at_exit[place].tensor = widened(arguments[place].tensor);
  if (!variant.result || !result.finished) return execution;
  if (variant.result->rank == 0) {
    result.tensor = Tensor::zeros(variant.result->type, {});
    interp::write_element(result.tensor.type, result.tensor.data, result.scalar);
  } else if (result.tensor.shape.empty()) {
    execution.finished = false;
  } else {
    outputs[ir::TensorRef::kResult] = result.tensor.data;
  }
  // An input that is returned as it is must not be blanked in place.
  values.result = execution.is_sample ? widened(result.tensor).clone() : widened(result.tensor);
  return execution;
}

}  // namespace croq::verdict
