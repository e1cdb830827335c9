#pragma once

#include <map>
#include <span>

#include "api/build.h"
#include "verdict/verify.h"

namespace croq::api {

/// The file's valid kernels, with no inferred checks. Throws `UsageError` if a selected one could
/// not be lowered.
codegen::Program program_of(const LoadedFile& file);

/// How much of the file's own C++ generated source holds.
enum class Cpp : uint8_t { IfCalled, Always };

/// The one route from a file's kernels to generated code: the verifier infers entry checks, then
/// `codegen::optimise` and the backend take over. Each function may throw `ChecksUnfinished`.
class CodeGenerator {
 public:
  CodeGenerator(const LoadedFile& file, const Options& options,
                EntryChecks checks = EntryChecks::Inferred)
      : file_(file), options_(options), checks_(checks) {}

  /// What the backend prints for this kernel.
  ir::Kernel optimised(const ir::Kernel& kernel);
  /// Throws `UsageError` if the backend cannot express a kernel.
  std::string source_of(std::span<const ir::Kernel* const> kernels,
                        const codegen::Options& settings, Cpp cpp,
                        std::span<const codegen::Entry> variants = {});
  /// It lasts as long as this.
  codegen::Entry entry_of(const ir::Kernel& kernel);

 private:
  const verdict::GuardedKernel& guarded(const ir::Kernel& kernel);

  const LoadedFile& file_;
  const Options& options_;
  EntryChecks checks_;
  std::map<const ir::Kernel*, verdict::GuardedKernel> guarded_;
};

}  // namespace croq::api
