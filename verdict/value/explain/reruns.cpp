#include "verdict/value/explain/reruns.h"

#include <algorithm>
#include <cmath>

namespace croq::verdict {
namespace {

constexpr int64_t kWorkPerRun = 10'000;
constexpr int64_t kWorkPerStatement = 30;

}  // namespace

ir::BufferId buffer_of(const ir::Kernel& kernel, ir::TensorRef output) {
  if (output.parameter != ir::TensorRef::kResult) return kernel.parameters[output.parameter].buffer;
  ir::BufferId buffer;
  for (const ir::Stmt& stmt : kernel.stmts) {
    if (const auto* result = std::get_if<ir::Return>(&stmt.op)) buffer = result->buffer;
  }
  return buffer;
}

void ElementLog::on_statement(const interp::Step& step) {
  context_ = &step.context;
  running_block_ = step.block.index;
  work += kWorkPerStatement + step.active.size();
}

void ElementLog::on_elements(const interp::Access& access, const interp::Allocation& allocation,
                             const interp::ActiveLanes& active, const int64_t* elements) {
  work += active.size();
  if (allocation.buffer != element.buffer || access.kind == interp::AccessKind::Read) return;
  for (int lane = 0; lane < active.size(); ++lane) {
    if (elements[lane] == element.number) note_write(access, interp::ThreadSet::only(active[lane]));
  }
}

void ElementLog::on_run(const interp::Access& access, const interp::Allocation& allocation,
                        int64_t first, int64_t count) {
  work += 1 + count / 2;
  if (element.buffer && allocation.buffer == element.buffer &&
      access.kind != interp::AccessKind::Read && first <= element.number &&
      element.number < first + count)
    note_write(access, access.threads);
}

void ElementLog::note_write(const interp::Access& access, const interp::ThreadSet& threads) {
  is_shared = is_shared || access.launch != 1 || (writes > 0 && block != running_block_);
  ++writes;
  writer = access.stmt;
  block = running_block_;
  interp::Moment moment = access;
  moment.threads = threads;
  if (context_ != nullptr) who = context_->describe(moment);
}

Reruns::Reruns(const Executor& executor, const TrialInputs& inputs, const Scenario& scenario,
               ir::TensorRef output, int64_t element, int64_t budget)
    : executor_(executor),
      inputs_(inputs),
      scenario_(scenario),
      output_(output),
      element_(element),
      part_scenario_(scenario),
      budget_(budget) {
  int64_t overhead = kWorkPerRun;
  for (const interp::Argument& argument : inputs.own)
    overhead += argument.tensor.data == nullptr ? 0 : argument.tensor.size() / 2;
  const ir::Kernel& wide = executor.wide().kernel;
  ElementLog log({buffer_of(wide, output), element});
  part_ = whole_ = run(wide, inputs, scenario, &log);
  if (element >= whole_.size()) throw Unanswered{};
  part_cost_ = whole_cost_ = overhead + log.work;
  const bool is_cooperative = std::ranges::any_of(wide.stmts, [](const ir::Stmt& stmt) {
    const auto* launch = std::get_if<ir::Launch>(&stmt.op);
    return launch != nullptr && launch->cooperative;
  });
  if (log.writes == 0 || log.is_shared || log.block.empty() || is_cooperative) return;
  Scenario alone = scenario;
  alone.blocks = {log.block};
  ElementLog own(log.element);
  const Execution execution = executor.run(wide, inputs, alone, interp::Arithmetic::Fast, &own);
  if (!execution.is_sound() || own.writes != log.writes ||
      interp::number_at(execution.values[output], element) != interp::number_at(whole_, element))
    return;
  part_scenario_ = std::move(alone);
  part_ = execution.values[output];
  part_cost_ = overhead + own.work;
}

std::vector<int64_t> Reruns::covered(const std::vector<int64_t>& elements) const {
  std::vector<int64_t> same;
  for (const int64_t at : elements) {
    if (interp::number_at(part_, at) == interp::number_at(whole_, at)) same.push_back(at);
  }
  return same;
}

void Reruns::spend(int64_t work) {
  if (work > budget_) throw Unanswered{};
  budget_ -= work;
}

interp::Tensor Reruns::run(const ir::Kernel& variant, const TrialInputs& inputs,
                           const Scenario& scenario, interp::Observer* observer) const {
  const bool is_wide = &variant == &executor_.wide().kernel;
  const Execution execution =
      executor_.run(variant, inputs, scenario,
                    is_wide ? interp::Arithmetic::Fast : interp::Arithmetic::Exact, observer);
  if (!execution.is_sound()) throw Unanswered{};
  const interp::Tensor& tensor = execution.values[output_];
  if (whole_.data != nullptr && tensor.shape != whole_.shape) throw Unanswered{};
  return tensor;
}

double Reruns::value(const TrialInputs& inputs) {
  spend(part_cost_);
  const interp::Tensor tensor = run(executor_.wide().kernel, inputs, part_scenario_, nullptr);
  return static_cast<double>(interp::number_at(tensor, element_));
}

interp::Tensor Reruns::output(const ir::Kernel& variant, interp::Observer* observer) {
  spend(part_cost_);
  return run(variant, inputs_, part_scenario_, observer);
}

interp::Tensor Reruns::whole_output(const TrialInputs& inputs) {
  spend(whole_cost_);
  return run(executor_.wide().kernel, inputs, scenario_, nullptr);
}

}  // namespace croq::verdict
