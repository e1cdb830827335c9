#pragma once

#include <map>
#include <optional>

#include "interp/contract/evaluator.h"
#include "verdict/options.h"
#include "verdict/value/widen.h"

namespace croq::verdict {

enum class Numbers : uint8_t {
  /// Nothing rounds, so only the formula shows.
  Wide,
  /// The GPU's bits.
  Real,
};

/// The arguments of one scenario, which no run changes.
struct TrialInputs {
  explicit TrialInputs(std::vector<interp::Argument> drawn);

  std::vector<interp::Argument> own;
  /// The same numbers, with every float as an `F64`.
  std::vector<interp::Argument> wide;
};

/// Those that the user gave, and random ones for the rest.
std::vector<interp::Argument> draw_arguments(const ir::Kernel& kernel, const Scenario& scenario,
                                             const Options& options);

/// One run of a kernel, for its values.
struct Execution {
  /// Whether it came to its end with no fault.
  bool is_sound() const { return finished && faults.empty(); }
  /// The statement that last stored the element, or none. It is known only for a sample.
  ir::StmtId writer_of(ir::TensorRef tensor, int64_t element) const;

  /// Every float is an `F64`.
  interp::CallValues values;
  bool finished = false;
  /// Those that the author has not silenced, and the limit or construct that stopped it.
  Findings faults;
  /// Whether only some blocks ran. The floats that they did not store are then NaN.
  bool is_sample = false;
  /// By `TensorRef::parameter`: one more than the statement that last stored each element.
  std::map<int, interp::Tensor> writers;
};

/// Runs one kernel for its values, with or without rounding.
class Executor {
 public:
  /// The kernel and the options must outlive it.
  Executor(const ir::Kernel& kernel, const Options& options, interp::DeviceCode* device_code);

  /// Throws `UsageError` if they are too large, and `Cancelled`.
  TrialInputs draw(const Scenario& scenario) const;
  /// Of the scenario, only the seed and the blocks are used.
  Execution run(const TrialInputs& inputs, const Scenario& scenario, Numbers numbers) const;
  /// The same for any variant of the kernel that has its parameters, in either type.
  Execution run(const ir::Kernel& variant, const TrialInputs& inputs, const Scenario& scenario,
                interp::Arithmetic arithmetic, interp::Observer* observer) const;

  const ir::Kernel& kernel() const { return kernel_; }
  const Options& options() const { return options_; }
  const WideKernel& wide() const { return wide_; }
  /// The steps of all its runs so far.
  int64_t work() const { return work_; }

 private:
  Execution run(const ir::Kernel& variant, const TrialInputs& inputs, const Scenario& scenario,
                interp::Arithmetic arithmetic, interp::Observer* observer,
                std::map<int, const std::byte*>& outputs) const;

  const ir::Kernel& kernel_;
  const Options& options_;
  interp::DeviceCode* device_code_;
  WideKernel wide_;
  std::vector<bool> written_;
  mutable int64_t work_ = 0;
};

}  // namespace croq::verdict
