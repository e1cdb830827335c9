#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "api/build.h"
#include "difftest/runner/supervisor.h"

namespace croq::api {

/// When a job's source is compiled: here, or by the runner on the machine with the GPU.
enum class Compile : uint8_t { Now, Later };

struct DiffOptions {
  /// Whether to keep the jobs for a pack instead of running them.
  bool pack = false;
  Compile compile = Compile::Now;
  EntryChecks checks = EntryChecks::Inferred;
  /// The path of an edited export, to check and time beside the generated code.
  std::string native;
  /// The relative error that floats may have.
  std::optional<double> tolerance;
  /// Whether to time the last shape.
  bool time = false;
  /// Whether to check small shapes whole, and the given shape on a few blocks.
  bool sample = false;
  difftest::RunSettings run;
};

/// Compares generated code with the interpreter, a file at a time.
class Differ {
 public:
  /// Throws `UsageError` if this machine lacks the compiler or the device that `how` needs.
  Differ(const Options& options, DiffOptions how);

  /// Adds the comparisons and findings to the file's report, or keeps its job for the pack. Several
  /// threads may call it.
  void compare(LoadedFile& file, const Options& options);
  /// The jobs that were kept, in the order of their paths.
  std::vector<difftest::Unit> take_units();

 private:
  DiffOptions how_;
  std::string device_;
  std::mutex mutex_;
  std::map<std::string, difftest::Unit> packed_;
};

}  // namespace croq::api
