#pragma once

#include <cstdint>
#include <vector>

#include "interp/state/thread_set.h"
#include "ir/target.h"

/// Happens-before among blocks that are resident together.
///
/// Everything is stamped from one counter. A clock holds, for each actor, the latest stamp of that
/// actor that is known to be over. The actors are the threads, each thread's share of asynchronous
/// copies, each warp's share of MMAs, and the signals: event and future slots, which are stamped
/// with phase numbers instead.
///
/// Threads that last synchronised in the same way know the same, so they share one clock. What a
/// thread knows of itself alone is kept beside it, and joins a clock when the thread releases.
///
/// All synchronisation is two operations. A barrier or an arrival *releases* what its threads know
/// into a clock, and passing a barrier or a wait *acquires* from it. Threads learn of one another
/// in no other way, so a clock claims no order that the kernel lacks. An actor's work ends in the
/// order of its stamps, so one number for each actor loses none that it has. Sharing a clock is
/// exact too: a group is split as soon as only some of its threads acquire.
namespace croq::interp {

using Time = uint32_t;
using Clock = std::vector<Time>;

void join(Clock& into, const Clock& other);

/// Threads of one block that know the same.
struct ClockGroup {
  ThreadSet threads;
  Clock clock;
};

class Clocks {
 public:
  void reset(int blocks, int block_threads, int signals_per_block, bool async_copies);

  Time now() const { return now_; }
  /// A stamp that nothing else has.
  Time tick() { return now_++; }
  Clock nothing() const { return Clock(actors_); }

  int thread_actor(int block, int thread) const { return block * block_threads_ + thread; }
  int copy_actor(int block, int thread) const { return copy_base_ + thread_actor(block, thread); }
  int mma_actor(int block, int thread) const {
    return mma_base_ + block * block_warps_ + thread / ir::kWarpSize;
  }
  int signal_actor(int block, int signal) const { return signal_base_ + block * signals_ + signal; }

  /// The stamp of the last copy or MMA that the thread itself has waited for.
  Time& copies_done(int block, int thread) { return copies_done_[thread_actor(block, thread)]; }
  Time& mmas_done(int block, int thread) { return mmas_done_[thread_actor(block, thread)]; }
  Time copies_done(int block, int thread) const {
    return copies_done_[thread_actor(block, thread)];
  }
  Time mmas_done(int block, int thread) const { return mmas_done_[thread_actor(block, thread)]; }

  /// They partition the block's threads.
  const std::vector<ClockGroup>& clock_groups(int block) const { return clock_groups_[block]; }

  /// Adds all that the threads know and have done to `into`.
  void release(int block, const ThreadSet& threads, Clock& into);
  void acquire(int block, const ThreadSet& threads, const Clock& from);
  /// `acquire` from a clock that the same threads released into, which makes them one clock group.
  void unite(int block, const ThreadSet& threads, const Clock& from);

 private:
  Time now_ = 1;
  int block_threads_ = 0;
  int block_warps_ = 0;
  int signals_ = 0;
  bool async_copies_ = false;
  int copy_base_ = 0;
  int mma_base_ = 0;
  int signal_base_ = 0;
  int actors_ = 0;
  std::vector<std::vector<ClockGroup>> clock_groups_;
  std::vector<Time> copies_done_;
  std::vector<Time> mmas_done_;
};

}  // namespace croq::interp
