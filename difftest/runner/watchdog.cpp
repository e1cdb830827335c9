#include "difftest/runner/watchdog.h"

namespace croq::difftest {

Watchdog::Watchdog(std::function<void(double)> expire)
    : expire_(std::move(expire)), thread_([this] { keep_watch(); }) {}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock(mutex_);
    done_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Watchdog::watch(double seconds, const std::function<void()>& work) {
  set(seconds);
  try {
    work();
  } catch (...) {
    set(std::nullopt);
    throw;
  }
  set(std::nullopt);
}

void Watchdog::set(std::optional<double> seconds) {
  const std::lock_guard lock(mutex_);
  deadline_.reset();
  if (!seconds) return;
  seconds_ = *seconds;
  deadline_ =
      Clock::now() + duration_cast<Clock::duration>(std::chrono::duration<double>(seconds_));
  changed_.notify_one();
}

void Watchdog::keep_watch() {
  std::unique_lock lock(mutex_);
  while (!done_) {
    if (!deadline_) {
      changed_.wait(lock);
    } else if (Clock::now() < *deadline_) {
      changed_.wait_until(lock, Clock::time_point(*deadline_));
    } else {
      // The lock stays held, so work that ends just now cannot report a result of its own.
      expire_(seconds_);
      return;
    }
  }
}

}  // namespace croq::difftest
