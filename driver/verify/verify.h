#pragma once

#include <functional>
#include <string>
#include <vector>

#include "driver/load.h"
#include "interp/device_code.h"

namespace croq::driver {

struct VerifySettings {
  /// Runs the kernel's `call`s. Without it they make the result incomplete.
  interp::DeviceCode* device_code = nullptr;
  /// `--dump-smt`: an existing folder, or empty.
  std::string smt_directory;
  /// Whether to look for an edit that cures an error, which verifies the file again.
  bool suggest_fixes = true;
  /// Told what is being done. May be null.
  std::function<void(std::string)> progress;
};

/// Proves what it can of a valid kernel, runs it on shapes that it picks, and adds the verdicts and
/// findings to the file's report. Throws `UsageError` if `--shape` or `--arg` do not fit.
void verify_kernel(LoadedFile& file, const ir::Kernel& kernel, const Options& options,
                   const VerifySettings& settings = {});

struct GuardedKernel {
  /// Begins with a precondition for each shape condition that `verify_kernel` would infer.
  ir::Kernel kernel;
  /// Every index and divisor is proved for the shapes that pass them, whatever the data.
  bool bounds_proved = false;
};

/// For code generation. The kernel is run only to confirm a fault that needs a condition.
GuardedKernel guard_kernel(const ir::Kernel& kernel, const Options& options);

/// Up to `count` small scenarios that satisfy the asserts, the kernel's shape rules and what the
/// options give. The first is regular, with several blocks and two trips round each ring; ragged
/// and unequal shapes follow. Throws `UsageError` if there is none.
std::vector<Scenario> choose_scenarios(const ir::Kernel& kernel, const Options& options,
                                       size_t count);

}  // namespace croq::driver
