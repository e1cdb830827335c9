#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "support/cancellation.h"

namespace croq::verifier {

/// Cancels work that cannot poll, from a thread of its own. It starts no thread if the cancellation
/// can never be due.
class Interrupter {
 public:
  explicit Interrupter(Cancellation cancellation);

  /// Does `work`, unless it is too late. From when the cancellation is due until `work` returns,
  /// `interrupt` is called again and again, because Z3 ignores a call that comes before it has
  /// begun. Returns whether the work ended in time, and so was not disturbed.
  bool run(const std::function<void()>& work, const std::function<void()>& interrupt);

 private:
  void watch(const std::stop_token& closing);
  void set_interrupt(const std::function<void()>* interrupt);

  const Cancellation cancellation_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  /// Null while there is no work.
  const std::function<void()>* interrupt_ = nullptr;
  /// Last, so that it ends before the rest.
  std::jthread watcher_;
};

}  // namespace croq::verifier
