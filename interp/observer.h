#pragma once

#include <cstdint>
#include <functional>

#include "interp/state/access.h"
#include "interp/state/allocation.h"
#include "support/finding.h"

namespace croq::interp {

struct ResidentBlocks;
struct Race;
struct Step;

/// Moves the data of an asynchronous copy or MMA, and lands a TMA load.
using Completion = std::function<void(ResidentBlocks&)>;

/// Listens to a run. It is told of an access before the data moves.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Some threads, or one participant set, begin an assignment, a store, an atomic or a tile
  /// operation.
  virtual void on_statement(const Step& /*step*/) {}
  /// Lane `n` of the active threads touches element `elements[n]`, unless that is negative.
  virtual void on_elements(const Access& /*access*/, const Allocation& /*allocation*/,
                           const ActiveLanes& /*active threads*/, const int64_t* /*elements*/) {}
  /// One run of adjacent elements of a tile.
  virtual void on_run(const Access& /*access*/, const Allocation& /*allocation*/, int64_t /*first*/,
                      int64_t /*count*/) {}
  /// Told of each asynchronous copy and MMA once its accesses are checked; `write` is the one to
  /// its destination. If it answers true, it must call `complete` itself, with the same resident
  /// set, before anything is known to follow the operation.
  virtual bool holds(const Access& /*write*/, const Completion& /*complete*/) { return false; }

  /// Signals are numbered within the block of `rank`: event slots first, then future slots.
  virtual void on_arrival(const Moment& /*arrival*/, int /*rank*/, int /*signal*/) {}
  virtual void on_phase_finished(int /*rank*/, int /*signal*/) {}
  virtual void on_wait_passed(const Moment& /*waiter*/, int /*signal*/) {}
  /// Once for each block that the barrier spans.
  virtual void on_barrier_opened(int /*rank*/, const ThreadSet& /*participant set*/) {}

  /// The cause of the next finding, if that is kept.
  virtual void on_race(const Race& /*race*/) {}
  /// It may yet be left out of the result, as the consequence of a later one.
  virtual void on_finding(const Finding& /*finding*/) {}
};

}  // namespace croq::interp
