#include "debugger/terminal/interrupts.h"

#include <pthread.h>

#include <ctime>

namespace croq::debugger {

Interrupts::Interrupts() {
  sigemptyset(&interrupt_);
  sigaddset(&interrupt_, SIGINT);
  pthread_sigmask(SIG_BLOCK, &interrupt_, &old_mask_);
  struct sigaction action{};
  action.sa_handler = [](int) {};
  sigaction(SIGINT, &action, &old_action_);
}

Interrupts::~Interrupts() {
  take();
  sigaction(SIGINT, &old_action_, nullptr);
  pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
}

bool Interrupts::take() {
  const timespec no_wait{};
  return sigtimedwait(&interrupt_, nullptr, &no_wait) == SIGINT;
}

void Interrupts::mask(int how) { pthread_sigmask(how, &interrupt_, nullptr); }

}  // namespace croq::debugger
