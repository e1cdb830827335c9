#include "verifier/logic/interrupter.h"

#include <chrono>
#include <utility>

namespace croq::verifier {
namespace {

constexpr std::chrono::milliseconds kPollInterval{10};

}  // namespace

Interrupter::Interrupter(Cancellation cancellation) : cancellation_(std::move(cancellation)) {
  if (cancellation_.deadline || cancellation_.token.stop_possible())
    watcher_ = std::jthread([this](const std::stop_token& closing) { watch(closing); });
}

void Interrupter::watch(const std::stop_token& closing) {
  std::unique_lock lock(mutex_);
  while (!wake_.wait_for(lock, closing, kPollInterval, [&] { return closing.stop_requested(); })) {
    if (interrupt_ != nullptr && cancellation_.is_due()) (*interrupt_)();
  }
}

void Interrupter::set_interrupt(const std::function<void()>* interrupt) {
  const std::lock_guard lock(mutex_);
  interrupt_ = interrupt;
}

bool Interrupter::run(const std::function<void()>& work, const std::function<void()>& interrupt) {
  if (cancellation_.is_due()) return false;
  set_interrupt(&interrupt);
  try {
    work();
  } catch (...) {
    set_interrupt(nullptr);
    throw;
  }
  set_interrupt(nullptr);
  return !cancellation_.is_due();
}

}  // namespace croq::verifier
