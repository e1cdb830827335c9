#pragma once

#include <cstdint>

#include "interp/access.h"
#include "interp/allocation.h"
#include "support/finding.h"

namespace croq::interp {

/// Listens to a run. It is told of an access before the data moves.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Lane `n` of the crew touches element `elements[n]`, unless that is negative.
  virtual void on_elements(const Access& /*access*/, const Allocation& /*allocation*/,
                           const Crew& /*crew*/, const int64_t* /*elements*/) {}
  /// One run of adjacent elements of a tile.
  virtual void on_run(const Access& /*access*/, const Allocation& /*allocation*/, int64_t /*first*/,
                      int64_t /*count*/) {}
  /// It may yet be left out of the result, as the consequence of a later one.
  virtual void on_finding(const Finding& /*finding*/) {}
};

}  // namespace croq::interp
