#pragma once

#include <optional>
#include <string>

#include "interp/inputs.h"
#include "support/progress.h"

namespace croq::verdict {

/// A simpler kernel with the same parameters, whose values the kernel must have.
struct Reference {
  const ir::Kernel* kernel = nullptr;
  interp::DeviceCode* device_code = nullptr;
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
  /// An existing folder that gets each solver query, or empty.
  std::string smt_directory;
  /// What is left undone when it is due makes the result incomplete.
  Cancellation cancellation;
  Progress progress = ignore_progress;
};

}  // namespace croq::verdict
