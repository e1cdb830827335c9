#include <algorithm>
#include <map>

#include "tests/interp/random_program.h"

namespace croq::interp::testing {
namespace {

/// A block's actors are its threads, their shares of copies, its warps' shares of MMAs, and one for
/// each TMA load. An actor's time is the position of an operation, plus 1.
constexpr int kCopyActors = kThreads;
constexpr int kMmaActors = 2 * kThreads;
constexpr int kLoadActors = kMmaActors + kThreads / 32;

using VectorClock = std::vector<int>;

struct Touch {
  int block;
  int actor;
  int time;
  Kind kind;
};

class Oracle {
 public:
  explicit Oracle(const RandomProgram& program) : operations_(program.operations) {
    const VectorClock nothing(kLoadActors + operations_.size());
    for (block_ = 0; block_ < program.blocks; ++block_) {
      clocks_.assign(kThreads, nothing);
      released_.assign(operations_.size(), nothing);
      shared_.clear();
      last_mma_ = 0;
      for (time_ = 1; time_ <= std::ssize(operations_); ++time_) run(operations_[time_ - 1]);
    }
  }

  bool raced = false;

 private:
  static void join(VectorClock& into, const VectorClock& other) {
    for (size_t actor = 0; actor < into.size(); ++actor)
      into[actor] = std::max(into[actor], other[actor]);
  }

  void check(const std::vector<Touch>& history, int thread, Kind kind) {
    for (const Touch& old : history) {
      if (old.kind == kind && kind != Kind::Store) continue;
      raced = raced || old.block != block_ || clocks_[thread][old.actor] < old.time;
    }
  }

  /// Any of the threads may touch any element, on behalf of `actor_of(thread)`.
  template <typename ActorOf>
  void touch_tile(const Operation& operation, bool global, Kind kind, ActorOf actor_of) {
    for (int nth = 0; nth < kTileRows * kColumns; ++nth) {
      std::vector<Touch>& history =
          (global ? global_ : shared_)[operation.tile_row() * kColumns + nth];
      for (int thread = operation.first; thread < operation.end; ++thread)
        check(history, thread, kind);
      for (int thread = operation.first; thread < operation.end; ++thread) {
        history.push_back({block_, actor_of(thread), time_, kind});
      }
    }
  }

  template <typename ActorOf>
  void copy(const Operation& operation, ActorOf actor_of) {
    touch_tile(operation, true, Kind::Load, actor_of);
    touch_tile(operation, false, Kind::Store, actor_of);
  }

  void meet(int first, int end) {
    for (int thread = first; thread < end; ++thread) join(clocks_[first], clocks_[thread]);
    std::fill(clocks_.begin() + first + 1, clocks_.begin() + end, clocks_[first]);
  }

  void run_thread(const Operation& operation, int thread) {
    VectorClock& clock = clocks_[thread];
    const Operation& awaited = operations_[operation.awaited];
    if (operation.kind <= Kind::Atomic) {
      std::vector<Touch>& history =
          (operation.global ? global_ : shared_)[operation.element(thread)];
      check(history, thread, operation.kind);
      history.push_back({block_, thread, time_, operation.kind});
    } else if (operation.kind == Kind::Arrive || operation.kind == Kind::TmaLoad) {
      join(released_[time_ - 1], clock);
      released_[time_ - 1][kLoadActors + time_ - 1] = time_;
    } else if (operation.kind == Kind::WaitEvent) {
      join(clock, released_[operation.awaited]);
    } else if (operation.kind == Kind::WaitCopy && thread >= awaited.first &&
               thread < awaited.end) {
      clock[kCopyActors + thread] = std::max(clock[kCopyActors + thread], operation.awaited + 1);
    } else if (operation.kind == Kind::WaitMma) {
      clock[kMmaActors + thread / 32] = last_mma_;
    }
  }

  void run(const Operation& operation) {
    for (int thread = operation.first; thread < operation.end; ++thread)
      clocks_[thread][thread] = time_;
    const Kind kind = operation.kind;
    if (kind == Kind::BlockBarrier || kind == Kind::ParticipantBarrier)
      meet(operation.first, operation.end);
    for (int first = operation.first; kind == Kind::WarpBarrier && first < operation.end;
         first += 32) {
      meet(first, first + 32);
    }
    if (kind == Kind::Copy) copy(operation, [](int thread) { return thread; });
    if (kind == Kind::AsyncCopy) copy(operation, [](int thread) { return kCopyActors + thread; });
    if (kind == Kind::TmaLoad) copy(operation, [&](int) { return kLoadActors + time_ - 1; });
    if (kind == Kind::Mma) {
      touch_tile(operation, false, Kind::Load, [](int thread) { return kMmaActors + thread / 32; });
      last_mma_ = time_;
    }
    for (int thread = operation.first; thread < operation.end; ++thread)
      run_thread(operation, thread);
  }

  const std::vector<Operation>& operations_;
  int block_ = 0;
  int time_ = 0;
  int last_mma_ = 0;
  std::vector<VectorClock> clocks_;
  std::vector<VectorClock> released_;
  std::map<int, std::vector<Touch>> shared_;
  std::map<int, std::vector<Touch>> global_;
};

}  // namespace

bool oracle_finds_race(const RandomProgram& program) { return Oracle(program).raced; }

}  // namespace croq::interp::testing
