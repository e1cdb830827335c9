#pragma once

#include <memory>
#include <vector>

#include "interp/gang.h"

namespace croq::interp {

struct Step;

/// One run of a kernel, a step at a time. The host runs until it launches; the launch's gangs then
/// run one after another, and the host goes on.
class Machine {
 public:
  /// The kernel and the options must outlive it. Throws `UsageError` if the arguments do not fit.
  Machine(const ir::Kernel& kernel, const std::vector<Argument>& arguments,
          const RunOptions& options);

  /// Executes one instruction of one strand. False once the run has ended.
  bool step();
  RunResult result() const;

  Context& context() { return context_; }
  /// The gang that has control: the host's outside a launch.
  Gang& gang() { return device_ ? *device_ : host_; }

 private:
  void bind(const std::vector<Argument>& arguments);
  void step_host();
  void begin_launch(const Step& step, const ir::Launch& op, Strand& strand);
  void plan_gangs(const ir::Launch& op, const LaunchRecord& launch);
  /// Starts the next gang, or else ends the launch.
  void next_gang();
  void spread_remaining_gangs(int64_t gangs);
  void wait_for_launches(std::optional<int64_t> stream);
  void finish(const Step* step, const ir::Return* op, Location location);

  Analysis analysis_;
  Context context_;
  Gang host_;
  std::vector<int64_t> streams_;

  std::unique_ptr<Gang> device_;
  uint32_t entry_ = 0;
  int64_t blocks_ = 0;
  int64_t gang_size_ = 1;
  /// The gangs to run, when not all are.
  std::optional<std::vector<int64_t>> chosen_gangs_;
  int64_t gangs_started_ = 0;
  std::chrono::steady_clock::time_point launched_at_;
  int64_t memory_before_launch_ = 0;

  RunResult result_;
  bool ended_ = false;
};

}  // namespace croq::interp
