#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/cancellation.h"
#include "support/system/descriptor.h"

namespace croq {

/// How much of each output stream is kept. The rest is read and dropped.
constexpr size_t kMaxProcessOutput = size_t{64} << 20;

/// A program to run. No shell sees any of it.
struct Process {
  /// The first names the program: a path, or a name to look up in `PATH`.
  std::vector<std::string> arguments;
  std::optional<std::chrono::milliseconds> timeout;
  /// Ends it as the time-out does.
  Cancellation cancellation;
  /// Its standard input.
  std::string input;
  /// Its working directory; empty means ours.
  std::string directory;
  /// `NAME=VALUE` entries that add to our environment or replace part of it.
  std::vector<std::string> environment;
};

struct ProcessResult {
  enum class Ending { Exited, Signalled, TimedOut };
  Ending ending = Ending::Exited;
  /// The exit status or the signal's number.
  int status = 0;
  std::string output;
  std::string errors;

  bool succeeded() const { return ending == Ending::Exited && status == 0; }
  /// Such as "exited with status 3" or "timed out".
  std::string describe() const;
};

/// Runs a program to its end. Whatever it started is killed then, or at the time-out, or when we
/// die. Throws `UsageError` if it cannot be started. Safe to call from several threads.
ProcessResult run_process(const Process& process);

/// Removes a folder if we die while this exists, as by Ctrl-C, when no destructor runs. It does
/// nothing on a machine without `xargs`.
class Janitor {
 public:
  explicit Janitor(const std::string& folder);
  ~Janitor();
  Janitor(const Janitor&) = delete;
  Janitor& operator=(const Janitor&) = delete;

 private:
  Descriptor lifeline_;
  int process_ = 0;
};

/// The path of an executable file: `name` itself if it has a slash, otherwise the first in `PATH`.
std::optional<std::string> find_program(std::string_view name);

/// The absolute path of the running program.
std::string executable_path();

/// Such as "SIGSEGV (Segmentation fault)".
std::string describe_signal(int number);

}  // namespace croq
