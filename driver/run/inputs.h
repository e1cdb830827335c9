#pragma once

#include <vector>

#include "driver/options.h"
#include "interp/run.h"

namespace croq::driver {

/// What the shared options say about a run. Printing and device code are left to the caller.
interp::RunOptions run_options(const Options& options);

struct Inputs {
  /// With the dimensions that the files imply.
  Scenario scenario;
  std::vector<interp::Argument> arguments;
};

/// The options' scenario, with the dimensions that their `.npy` files imply.
Scenario scenario_with_files(const ir::Kernel& kernel, const Options& options);

/// The arguments that `--shape`, `--arg` and `--seed` give, `.npy` files included. Throws
/// `UsageError` if they do not fit the kernel.
Inputs load_inputs(const ir::Kernel& kernel, const Options& options, const interp::RunOptions& run);

}  // namespace croq::driver
