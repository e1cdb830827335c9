#pragma once

#include <optional>
#include <string>
#include <vector>

#include "debugger/execution/execution.h"

namespace croq::debugger {

/// Why the run stands where it does.
struct Stop {
  enum class Reason : uint8_t {
    Entry,
    Step,
    Breakpoint,
    Watchpoint,
    /// These two stop before the step that shows the fault, so its operands are as they were.
    Finding,
    NonFinite,
    /// The threads that run alone cannot go on.
    Blocked,
    Interrupted,
    Ended,
  };

  Reason reason = Reason::Step;
  /// The threads that it is about.
  std::optional<BlockThreads> who;
  /// Sentences for the user.
  std::vector<std::string> notes;
  /// The numbers of the breakpoints and watchpoints that were hit.
  std::vector<int> points;
  Findings findings;
};

}  // namespace croq::debugger
