#pragma once

#include <vector>

#include "frontend/frontend.h"
#include "support/report.h"
#include "verdict/options.h"

/// Combines the verifier's proofs with the interpreter's runs into verdicts, severities and fixes.
namespace croq::verdict {

/// Proves what it can of a valid kernel and runs it on shapes that it picks. It adds the findings
/// to `file`, which holds the frontend's, and returns the verdicts. Throws `UsageError` if the
/// given inputs do not fit.
///
/// With `language`, the options that the file was compiled with, it also looks for an edit that
/// cures a fault, which compiles and verifies the file again.
KernelReport verify_kernel(FileReport& file, const ir::Kernel& kernel, const Options& options,
                           const frontend::Options* language = nullptr);

/// The verdicts on a kernel that has an error of the frontend, and so is neither proved nor run.
void judge_invalid(KernelReport& kernel, const Findings& findings);

struct GuardedKernel {
  /// Begins with a precondition for each shape condition that `verify_kernel` would infer.
  ir::Kernel kernel;
  /// Every index and divisor is proved for the shapes that pass them, and for any data that the
  /// contract allows. So checks of indices may be left out only where its `requires` are checked.
  bool bounds_proved = false;
};

/// For code generation. The kernel is run only to confirm a fault that needs a condition.
GuardedKernel guard_kernel(const ir::Kernel& kernel, const Options& options);

/// Up to `count` small scenarios that satisfy the asserts, the kernel's shape rules and what the
/// options give. The first is regular, with several blocks and two trips round each ring; ragged
/// and unequal shapes follow. Throws `UsageError` if there is none.
std::vector<Scenario> choose_scenarios(const ir::Kernel& kernel, const Options& options,
                                       size_t count);

}  // namespace croq::verdict
