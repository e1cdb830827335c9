#pragma once

#include <map>
#include <span>

#include "codegen/codegen.h"
#include "driver/load.h"
#include "driver/verify/verify.h"
#include "support/error.h"

/// What the commands that generate code have in common.
namespace croq::driver {

/// The backend of `-t`. Throws `UsageError` if there is none, or none for the architecture.
const codegen::Backend& chosen_backend(const Options& options);

/// For the file at `path`, whose own folder is searched for its includes.
codegen::Options codegen_options(const Options& options, const std::string& path);

/// The file's valid kernels, with no inferred checks. Throws `UsageError` if a selected one could
/// not be lowered.
codegen::Program program_of(const LoadedFile& file);

/// The time limit came while a kernel's entry checks were being inferred, so some may be missing.
class ChecksUnfinished : public UsageError {
 public:
  explicit ChecksUnfinished(const ir::Kernel& kernel);

  Finding finding;
};

/// Prints it as a finding of the file, and returns the exit status.
int report_unfinished(const ChecksUnfinished& error, LoadedFile& file, const Options& options,
                      Console& console);

/// The one route from a file's kernels to generated code: the verifier infers entry checks, then
/// `codegen::optimise` and the backend take over. Each function may throw `ChecksUnfinished`.
class CodeGenerator {
 public:
  /// Without `infers_checks`, as with `--no-verify`, the verifier is not asked.
  CodeGenerator(const LoadedFile& file, const Options& options, bool infers_checks = true)
      : file_(file), options_(options), infers_checks_(infers_checks) {}

  /// What the backend prints for this kernel.
  ir::Kernel optimised(const ir::Kernel& kernel);
  /// Throws `UsageError` if the backend cannot express a kernel. The file's own C++ is included if
  /// `with_cpp`, or if a kernel calls it.
  std::string source_of(std::span<const ir::Kernel* const> kernels,
                        const codegen::Options& settings, bool with_cpp);

 private:
  const GuardedKernel& guarded(const ir::Kernel& kernel);

  const LoadedFile& file_;
  const Options& options_;
  bool infers_checks_;
  std::map<const ir::Kernel*, GuardedKernel> guarded_;
};

}  // namespace croq::driver
