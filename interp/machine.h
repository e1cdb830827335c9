#pragma once

#include <memory>
#include <vector>

#include "interp/gang.h"

namespace croq::interp {

struct Checkpoint;
struct Step;

/// How far the running launch has got.
struct LaunchProgress {
  uint32_t entry = 0;
  int64_t blocks = 0;
  int64_t gang_size = 1;
  /// The gangs to run, when not all are.
  std::optional<std::vector<int64_t>> chosen_gangs;
  int64_t gangs_started = 0;
  std::chrono::steady_clock::time_point launched_at;
  int64_t memory_before_launch = 0;
};

/// One run of a kernel, a step at a time. The host runs until it launches; the launch's gangs then
/// run one after another, and the host goes on.
class Machine {
 public:
  /// The kernel and the options must outlive it. Throws `UsageError` if the arguments do not fit.
  Machine(const ir::Kernel& kernel, const std::vector<Argument>& arguments,
          const RunOptions& options);

  /// Executes one instruction of one strand. False once the run has ended.
  bool step();
  /// The same, for a ready strand of the running launch that need not be the one that is due.
  bool step(Block& block, Strand& strand);
  RunResult result() const;

  /// About what `save` would take; none while a `call` is under way, which cannot be saved.
  std::optional<int64_t> checkpoint_bytes();
  std::shared_ptr<const Checkpoint> save();
  /// Goes back, or on, to a checkpoint of this very machine. References into gangs are lost.
  void restore(const Checkpoint& saved);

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
  std::vector<Allocation*> changeable_allocations();

  Analysis analysis_;
  Context context_;
  Gang host_;
  std::vector<int64_t> streams_;

  std::unique_ptr<Gang> device_;
  LaunchProgress progress_;

  RunResult result_;
  bool ended_ = false;
};

}  // namespace croq::interp
