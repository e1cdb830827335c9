#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "verifier/proof/instance.h"
#include "verifier/proof/ledger.h"

/// Barriers, events and TMA futures, in one form. Each thread numbers its *releases* of a channel
/// from 0, and its *acquires* likewise. Acquire `j` passes only after release `j - lag` of every
/// thread that releases the channel at all. The obligations in `barriers.cpp` and `events.cpp`
/// make that true; `order.h` and `deadlock.cpp` then need nothing but these numbers.
namespace croq::verifier {

/// What the threads of one thread class do on a channel.
struct ChannelCounts {
  std::vector<Tally> releases;
  std::vector<Tally> acquires;
  /// A whole round for a wait that starts out satisfied, otherwise 0.
  int lag = 0;
};

/// An operation on an event or a future, and when it falls on this channel.
struct Use {
  const Sync* sync = nullptr;
  Term when;
};

class Channel {
 public:
  enum class Kind : uint8_t { Barrier, Event, Future };

  Channel(Kind its_kind, size_t thread_classes) : kind(its_kind), class_counts(thread_classes) {}

  const ChannelCounts& counts_of(const ThreadClass& thread_class) const {
    return class_counts[thread_class.index];
  }
  /// How many releases the thread has made before this execution.
  Term released(const Instance& at) const;
  /// How many releases of every other thread it has seen. It may be negative.
  Term acquired(const Instance& at) const;

  Kind kind;
  std::string name;
  /// By thread class.
  std::vector<ChannelCounts> class_counts;
  /// A ring's slots are used in turn, so releases this far apart fall on one slot.
  int period = 1;
  std::vector<Use> uses;
  /// Each release reaches every block of the cluster, so they all go through its phases together.
  bool spans_cluster = false;

  // For a barrier.
  Participants participants;
  bool whole_block = false;
  /// Every thread of the participant set executes each of its statements.
  bool attended = true;
  /// The same, but for threads that have left the launch, where the hardware lets them.
  bool attended_by_living = true;

 private:
  mutable std::map<const Point*, Term> released_;
  mutable std::map<const Point*, Term> acquired_;
};

struct Channels {
  std::deque<Channel> all;
  /// A barrier whose participant set varies. It is checked, but nothing is derived from it.
  const Point* unnumbered = nullptr;
};

/// Shows that whole participant sets reach each barrier and collective statement, and adds the
/// barriers.
void add_barriers(const Trace& trace, const LaunchTrace& launch, Ledger& ledger,
                  Channels& channels);

/// Adds the events and TMA futures, and shows that slots and parities follow the numbering.
void add_events(const ir::Kernel& kernel, const LaunchTrace& launch, Ledger& ledger,
                Channels& channels);

/// An obligation about one execution, or about two.
Obligation about(Claim claim, const Instance& at, std::string what, Term violation,
                 const Instance* other = nullptr);

}  // namespace croq::verifier
