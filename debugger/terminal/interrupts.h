#pragma once

#include <csignal>

namespace croq::debugger {

/// While it lives, Ctrl-C does not end the process: the signal is blocked, and waits to be taken.
class Interrupts {
 public:
  Interrupts();
  ~Interrupts();
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;

  /// Whether Ctrl-C was pressed since the last call.
  bool take();

  /// Runs `work` with Ctrl-C making its system calls fail with `EINTR`.
  template <typename Work>
  auto while_allowed(Work work) {
    mask(SIG_UNBLOCK);
    auto result = work();
    mask(SIG_BLOCK);
    return result;
  }

 private:
  void mask(int how);

  sigset_t interrupt_{};
  sigset_t old_mask_{};
  struct sigaction old_action_{};
};

}  // namespace croq::debugger
