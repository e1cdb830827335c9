#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "host/messages.h"
#include "interp/run.h"
#include "runtime/include/simulated/kernel_abi.h"

namespace croq::host {

/// Serves a program's calls of its kernels, in the program's own process. When a kernel cannot be
/// run to its end, the process ends.
class KernelCalls {
 public:
  KernelCalls(const ir::Module& module, const Sources& sources);
  KernelCalls(const KernelCalls&) = delete;
  KernelCalls& operator=(const KernelCalls&) = delete;

  /// What the program links with.
  simulated::Interpreter* interface() { return &interface_; }

  interp::RunOptions options;
  /// Each finding is sent once, however often its kernel is called.
  std::function<void(const Message&)> send;

 private:
  void call(size_t index, const simulated::KernelValue* values, simulated::KernelValue& result);
  void run(const ir::Kernel& kernel, const simulated::KernelValue* values,
           simulated::KernelValue& result);
  void refuse_launch(std::string_view file, int line);
  void warn_of_overlap(const ir::Kernel& kernel, const std::vector<interp::Argument>& arguments);
  void report(Finding finding);
  [[noreturn]] void stop();

  const ir::Module& module_;
  const Sources& sources_;
  simulated::Interpreter interface_;
  /// The program may have threads of its own.
  std::mutex mutex_;
  std::set<std::pair<const Code*, Location>> reported_;
};

}  // namespace croq::host
