#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "host/compiler.h"
#include "host/kernel_calls.h"

namespace croq::host {

struct ProgramRun {
  /// `argv`, the program's name included.
  std::vector<std::string> arguments;
  /// For its kernels. The deadline is the whole program's.
  interp::RunOptions options;
  /// Told of each finding as it is made, and last of a crash or a failing status.
  std::function<void(Finding)> report;
  /// These receive the program's standard output and error. Without one it writes to ours.
  std::function<void(std::string_view)> output;
  std::function<void(std::string_view)> errors;
};

/// The host code of a file whose kernels are all valid.
class Program {
 public:
  /// Compiles it and runs none of it. Throws `UsageError` if Clang or LLVM is missing.
  Program(const ir::Module& module, Sources& sources, const CompileOptions& options);

  /// Why it could not be compiled.
  const Findings& errors() const { return compiled_.findings; }
  bool has_main() const { return main_ != nullptr; }

  /// Runs its `main` in a child process, which nothing that it does can take us down with. No
  /// other thread may be running.
  void run(const ProgramRun& run);

 private:
  [[noreturn]] void become_program(const ProgramRun& run, int messages);

  KernelCalls calls_;
  Compiled compiled_;
  void (*initialise_)() = nullptr;
  int (*main_)(int, char**, char**) = nullptr;
};

}  // namespace croq::host
