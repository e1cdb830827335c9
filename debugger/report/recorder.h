#pragma once

#include <optional>

#include "debugger/execution/incidents.h"
#include "debugger/report/report.h"

namespace croq::debugger {

/// A timeline in the making.
struct Recording {
  Timeline timeline;
  std::optional<Incident> incident;
  /// The two accesses of the incident's race, once seen.
  std::optional<Timeline::Point> earlier;
  std::optional<Timeline::Point> later;
  bool shortened = false;
};

/// Runs the resident set that has just begun and adds its lanes. Of a long run it keeps what lies
/// around `highlight`.
void record_resident_set(Execution& execution, Tick highlight, Recording& recording);

}  // namespace croq::debugger
