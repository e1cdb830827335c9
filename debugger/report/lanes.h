#pragma once

#include <map>
#include <optional>
#include <vector>

#include "debugger/execution/incidents.h"
#include "debugger/report/report.h"

namespace croq::debugger {

/// The lanes of one resident set, by what they show.
struct ResidentLanes {
  struct Threads {
    int rank = 0;
    interp::ThreadSet threads;
    size_t lane = 0;
  };

  /// The slots of one block's buffer have consecutive lanes.
  struct Buffer {
    size_t first_lane = 0;
    int64_t slots = 1;
    int64_t slot_size = 1;
  };

  std::vector<Threads> threads;
  /// By rank and buffer, and by rank and signal.
  std::map<std::pair<int, ir::BufferId>, Buffer> buffers;
  std::map<std::pair<int, int>, size_t> signals;
};

/// Adds lanes for the resident set that has just begun. It runs ahead to learn the roles, and comes
/// back.
ResidentLanes add_lanes(Execution& execution, Tick until, const std::optional<Incident>& incident,
                        Timeline& timeline);

}  // namespace croq::debugger
