#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "api/load.h"

namespace croq::api {

/// A tensor that a kernel writes, or what it returns, which is called `result`.
struct Output {
  std::string name;
  Location location;
  /// A scalar has the shape [].
  interp::Tensor value;
};

/// Each may be empty.
struct RunListener {
  /// Told of each finding as soon as it is in the file's report.
  std::function<void(const Finding&)> finding;
  /// These receive what a kernel or a program prints. A program that has none uses our own streams.
  std::function<void(std::string_view)> output;
  std::function<void(std::string_view)> errors;
};

/// Whether every selected kernel is valid, and nothing in the file is an error.
bool is_runnable(const LoadedFile& file);

/// Adds a finding of a run to the file's finished report, unless a comment silences it.
void add_finding(LoadedFile& file, Finding finding, const Options& options,
                 const RunListener& listener);

/// One kernel of a file with its inputs, ready to be run on the CPU under all checkers.
class KernelRun {
 public:
  /// The file and the options must outlive it. Throws `UsageError` if the inputs do not fit.
  KernelRun(LoadedFile& file, const ir::Kernel& kernel, const Options& options);

  /// The outputs that `run` will give, without their values.
  static std::vector<Output> outputs_of(const ir::Kernel& kernel);

  /// Adds the findings to the file's report. Returns no outputs if the kernel did not finish.
  std::vector<Output> run(const RunListener& listener = {}) &&;

 private:
  LoadedFile& file_;
  const ir::Kernel& kernel_;
  const Options& options_;
  interp::Inputs inputs_;
};

/// The outputs of a run on these arguments, or none if it did not finish.
std::vector<Output> outputs_after(const ir::Kernel& kernel,
                                  const std::vector<interp::Argument>& arguments,
                                  const interp::RunResult& result);

/// Runs the file's `main` in a child process, with its kernels interpreted under all checkers, and
/// adds the findings to the file's report. False if the file has no `main`. No other thread may be
/// running. Throws `UsageError` if Clang or LLVM is missing.
bool run_program(LoadedFile& file, const std::vector<std::string>& arguments,
                 const Options& options, const RunListener& listener = {});

}  // namespace croq::api
