#pragma once

#include <string>
#include <vector>

#include "interp/observer.h"
#include "interp/probe.h"
#include "verdict/value/executor.h"

namespace croq::verdict {

/// Thrown where a question about a fault cannot be answered, or not within the budget.
struct Unanswered {};

/// The buffer that holds an output. None for a scalar result.
ir::BufferId buffer_of(const ir::Kernel& kernel, ir::TensorRef output);

/// Who writes one element in a run, and how much work the run is.
class ElementLog : public interp::Observer {
 public:
  explicit ElementLog(interp::Element of) : element(of) {}

  void on_statement(const interp::Step& step) override;
  void on_elements(const interp::Access& access, const interp::Allocation& allocation,
                   const interp::ActiveLanes& active, const int64_t* elements) override;
  void on_run(const interp::Access& access, const interp::Allocation& allocation, int64_t first,
              int64_t count) override;

  interp::Element element;
  int64_t writes = 0;
  /// Of the last write.
  ir::StmtId writer;
  std::string who;
  std::vector<int64_t> block;
  /// Whether other blocks or launches may have a part in the element.
  bool is_shared = false;
  /// In units of about ten nanoseconds.
  int64_t work = 0;

 private:
  void note_write(const interp::Access& access, const interp::ThreadSet& threads);

  const interp::Context* context_ = nullptr;
  std::vector<int64_t> running_block_;
};

/// Runs a kernel again and again for the sake of one element, until a budget is spent. Where one
/// block makes the element by itself, only that block runs.
class Reruns {
 public:
  /// All must outlive it. It throws `Unanswered` if the wide kernel does not run soundly.
  Reruns(const Executor& executor, const TrialInputs& inputs, const Scenario& scenario,
         ir::TensorRef output, int64_t element, int64_t budget);

  /// The output of the wide kernel's first run.
  const interp::Tensor& whole() const { return whole_; }
  /// Those of the elements that the reruns compute too.
  std::vector<int64_t> covered(const std::vector<int64_t>& elements) const;

  /// The element, with nothing rounded. These throw `Unanswered`.
  double value(const TrialInputs& inputs);
  interp::Tensor output(const ir::Kernel& variant, interp::Observer* observer = nullptr);
  interp::Tensor whole_output(const TrialInputs& inputs);

 private:
  interp::Tensor run(const ir::Kernel& variant, const TrialInputs& inputs, const Scenario& scenario,
                     interp::Observer* observer) const;
  void spend(int64_t work);

  const Executor& executor_;
  const TrialInputs& inputs_;
  const Scenario& scenario_;
  ir::TensorRef output_;
  int64_t element_;
  Scenario part_scenario_;
  interp::Tensor whole_;
  interp::Tensor part_;
  int64_t whole_cost_ = 0;
  int64_t part_cost_ = 0;
  int64_t budget_;
};

}  // namespace croq::verdict
