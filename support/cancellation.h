#pragma once

#include <chrono>
#include <optional>
#include <stdexcept>
#include <stop_token>

namespace croq {

/// When long work is to stop: at a deadline, or when another thread asks. By default, never.
struct Cancellation {
  using Clock = std::chrono::steady_clock;

  bool is_due() const { return token.stop_requested() || (deadline && Clock::now() >= *deadline); }
  /// For work that has no partial result. It reads the clock, so keep it out of inner loops.
  void throw_if_due() const;

  std::optional<Clock::time_point> deadline;
  std::stop_token token;
};

/// Work was cancelled before it had anything to show. A command exits with status 3.
class Cancelled : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void Cancellation::throw_if_due() const {
  if (is_due()) throw Cancelled("stopped at the time limit");
}

}  // namespace croq
