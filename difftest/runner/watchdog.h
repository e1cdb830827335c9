#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

namespace croq::difftest {

/// Calls `expire` on a thread of its own when a watched stretch of work overruns. That must end the
/// process: nothing else stops a kernel.
class Watchdog {
 public:
  explicit Watchdog(std::function<void(double seconds)> expire);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  void watch(double seconds, const std::function<void()>& work);

 private:
  using Clock = std::chrono::steady_clock;

  void set(std::optional<double> seconds);
  void keep_watch();

  std::function<void(double)> expire_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Clock::time_point> deadline_;
  double seconds_ = 0;
  bool done_ = false;
  std::thread thread_;
};

}  // namespace croq::difftest
