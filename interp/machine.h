#pragma once

#include <memory>
#include <vector>

#include "interp/state/resident_blocks.h"

namespace croq::interp {

struct Checkpoint;
struct Step;

/// How far the running launch has got.
struct LaunchProgress {
  uint32_t entry = 0;
  int64_t blocks = 0;
  int64_t blocks_per_set = 1;
  /// The resident sets to run, when not all are.
  std::optional<std::vector<int64_t>> chosen_sets;
  int64_t sets_started = 0;
  std::chrono::steady_clock::time_point launched_at;
  int64_t memory_before_launch = 0;
};

/// One run of a kernel, a step at a time. The host runs until it launches; the launch's resident
/// sets then run one after another, and the host goes on.
class Machine {
 public:
  /// The kernel and the options must outlive it. Throws `UsageError` if the arguments do not fit.
  Machine(const ir::Kernel& kernel, const std::vector<Argument>& arguments,
          const RunOptions& options);

  /// Executes one instruction of one converged set. False once the run has ended.
  bool step();
  /// The same, for a ready converged set of the running launch that need not be the one that is
  /// due.
  bool step(Block& block, ConvergedThreads& converged);
  RunResult result() const;

  /// About what `save` would take; none while a `call` is under way, which cannot be saved.
  std::optional<int64_t> checkpoint_bytes();
  std::shared_ptr<const Checkpoint> save();
  /// Goes back, or on, to a checkpoint of this very machine. References into resident sets are
  /// lost.
  void restore(const Checkpoint& saved);

  Context& context() { return context_; }
  /// The resident set that has control: the host's outside a launch.
  ResidentBlocks& resident() { return device_ ? *device_ : host_; }

 private:
  void bind(const std::vector<Argument>& arguments);
  /// Checks the `requires`, and marks what is `unset`.
  std::optional<Finding> apply_contract(const std::vector<Argument>& arguments);
  void step_host();
  void begin_launch(const Step& step, const ir::Launch& op, ConvergedThreads& converged);
  void plan_resident_sets(const ir::Launch& op, const LaunchRecord& launch);
  /// Starts the next resident set, or else ends the launch.
  void next_resident_set();
  void spread_remaining_sets(int64_t resident_sets);
  void wait_for_launches(std::optional<int64_t> stream);
  void finish(const Step* step, const ir::Return* op, Location location);
  std::vector<Allocation*> changeable_allocations();

  Analysis analysis_;
  Context context_;
  ResidentBlocks host_;
  std::vector<int64_t> streams_;

  std::unique_ptr<ResidentBlocks> device_;
  LaunchProgress progress_;
  /// Storage for the next launch. It holds nothing that a launch reads.
  std::vector<Register> spare_registers_;

  /// Why the run cannot begin.
  std::optional<Finding> refusal_;
  RunResult result_;
  bool ended_ = false;
};

}  // namespace croq::interp
