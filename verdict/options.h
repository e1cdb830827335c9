#pragma once

#include <optional>
#include <string>
#include <vector>

#include "interp/inputs.h"
#include "support/progress.h"

namespace croq::verdict {

/// A simpler kernel with the same parameters, whose values the kernel must have.
struct Reference {
  const ir::Kernel* kernel = nullptr;
  interp::DeviceCode* device_code = nullptr;
};

/// A kernel that this one was made from. A NaN or a loss of precision that it has on the same
/// inputs is not held against this one.
struct Forerunner {
  const ir::Kernel* kernel = nullptr;
  interp::DeviceCode* device_code = nullptr;
  /// The codes of its own value findings, which decide on inputs that it does not accept.
  std::vector<const Code*> faults;
};

struct Options {
  const ir::Target* target = &ir::default_target();
  /// What is given holds in every proof and every run.
  interp::GivenInputs inputs;
  int jobs = 1;
  /// For one block. By default it depends on why the kernel is run.
  std::optional<int64_t> step_limit;
  /// Runs the kernel's `call`s. Without it they make the result incomplete.
  interp::DeviceCode* device_code = nullptr;
  Reference reference;
  Forerunner forerunner;
  /// Whether `verify_kernel` judges the property `value`.
  bool judges_values = true;
  /// An existing folder that gets each solver query, or empty.
  std::string smt_directory;
  /// What is left undone when it is due makes the result incomplete.
  Cancellation cancellation;
  Progress progress = ignore_progress;
};

}  // namespace croq::verdict
