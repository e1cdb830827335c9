// Two threads stand for all. For each pair of accesses to a buffer that may conflict, the solver is
// asked for two executions, in one block or in two, that touch one element and that neither
// `order.h` orders nor `equal_stores.h` excuses. Every race is between two executions, so if there
// are none, the launch has no race at any shape or schedule.
//
// What it can miss: every participant is taken to touch a whole tile, a value read from memory that
// the kernel writes is taken to be anything, and the order is incomplete. A counterexample may
// therefore be no race, and only a run makes it a finding.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "verifier/proof/equal_stores.h"
#include "verifier/proof/handoffs.h"
#include "verifier/proof/proofs.h"
#include "verifier/proof/sites.h"

namespace croq::verifier {
namespace {

using Mode = Access::Mode;

/// Of accesses that may conflict, in one launch. Beyond this the proof would take minutes.
constexpr size_t kMaxPairs = 40'000;

bool may_conflict(Mode a, Mode b) { return a != b || a == Mode::Write; }

/// The accesses to one buffer so far, by number. Some have an *epoch*, and two in different epochs
/// cannot race, so the work is in proportion to the pairs that remain.
class EarlierAccesses {
 public:
  using Epoch = std::optional<Wide>;

  void add(size_t number, Mode mode, Epoch epoch) {
    OfOneMode& group = by_mode_[mode];
    group.all.push_back(number);
    group.by_epoch[epoch].push_back(number);
  }

  /// Those that may race with such an access, ascending.
  std::vector<size_t> rivals_of(Mode mode, Epoch epoch) {
    std::vector<size_t> rivals;
    const auto take = [&](const std::vector<size_t>& more) {
      rivals.insert(rivals.end(), more.begin(), more.end());
    };
    for (auto& [other, group] : by_mode_) {
      if (!may_conflict(mode, other)) continue;
      take(epoch ? group.by_epoch[epoch] : group.all);
      if (epoch) take(group.by_epoch[std::nullopt]);
    }
    std::ranges::sort(rivals);
    return rivals;
  }

 private:
  struct OfOneMode {
    std::vector<size_t> all;
    std::map<Epoch, std::vector<size_t>> by_epoch;
  };

  std::map<Mode, OfOneMode> by_mode_;
};

class RaceProof {
 public:
  RaceProof(const ir::Kernel& kernel, const Trace& trace, Order& order, Ledger& ledger)
      : kernel_(kernel),
        order_(order),
        ledger_(ledger),
        equal_(kernel, trace, order, ledger.oracle()) {}

  void run() {
    std::map<ir::BufferId, std::vector<const Access*>> by_buffer;
    for (const auto& thread_class : order_.launch().thread_classes) {
      for (const Access& access : thread_class->accesses)
        by_buffer[access.buffer].push_back(&access);
    }
    for (const auto& [buffer, accesses] : by_buffer) {
      EarlierAccesses earlier;
      for (size_t nth = 0; nth < accesses.size(); ++nth) {
        const Access& second = *accesses[nth];
        const EarlierAccesses::Epoch epoch = epoch_of(second, nth);
        earlier.add(nth, second.mode, epoch);
        for (const size_t first : earlier.rivals_of(second.mode, epoch)) {
          if (ledger_.has_enough(Claim::RaceFree)) return;
          check(kernel_[buffer], *accesses[first], second);
        }
      }
    }
  }

 private:
  /// A thread's own accesses to its private memory are in order, so each is an epoch. Shared memory
  /// belongs to one block, whose barriers part the epochs. They do not end an asynchronous access,
  /// and they do not order two blocks' accesses to global memory.
  EarlierAccesses::Epoch epoch_of(const Access& access, size_t number) const {
    const ir::Buffer& buffer = kernel_[access.buffer];
    if (access.issue != nullptr || access.outlives_block) return std::nullopt;
    if (is_private(buffer)) return number;
    if (buffer.storage != ir::Storage::Shared) return std::nullopt;
    return order_.barriers_passed(*access.point);
  }

  void check(const ir::Buffer& buffer, const Access& first, const Access& second) {
    ledger_.oracle().throw_if_cancelled();
    const bool one_thread = is_private(buffer);
    if (!one_thread && ++pairs_ > kMaxPairs) throw TooComplex();
    if (one_thread && (first.point->thread_class != second.point->thread_class ||
                       (first.issue == nullptr && second.issue == nullptr))) {
      return;
    }
    const std::string what =
        fmt::format("this access to `{}` does not race with the one on line {}", buffer.name,
                    first.point->location.line);
    const auto is_this_pair = [&](const UnprovedObligation& unproved) {
      return unproved.obligation.location == second.point->location &&
             unproved.obligation.what == what;
    };
    if (std::ranges::any_of(ledger_.unproved_obligations(), is_this_pair)) return;
    const Instance a{first.point};
    for (const bool across_blocks : {false, true}) {
      if (across_blocks && (buffer.storage != ir::Storage::Global || have_one_owner(first, second)))
        break;
      Instance b = another(second, across_blocks ? ir::Scope::Grid : ir::Scope::Block);
      if (one_thread) b.names.bind(a.thread_class().thread, a.thread_class().thread);
      Term collide = same_element(first, a, second, b);
      if (across_blocks) collide = collide && !same_block(a, b);
      if (!collide.is_false() && (collide->has_calls || first.guard->has_calls))
        collide = collide && !order_.handoffs->share_ticket(a, b);
      if (collide.is_false()) continue;
      if (across_blocks && order_.handoffs->are_costly() &&
          ledger_.oracle().refutes(collide && first.guard && b(second.guard),
                                   name_of(Claim::RaceFree)))
        continue;
      collide = collide && order_.in_slots_of(a, b);
      const bool is_unreachable = (across_blocks && !order_.reaches_other_blocks()) ||
                                  (first.outlives_block && second.outlives_block);
      const auto violation = [&](int hops) {
        // No longer chain would help.
        if (is_unreachable) hops = 1;
        if (hops > 1 && are_in_turn(first, a, second, b, collide, hops))
          return a.terms().truth(false);
        const Term apart = unordered(first, a, second, b, hops);
        return apart.is_false() ? apart : collide && apart;
      };
      equal_.forget_wants();
      Term open = order_.attempt(ledger_.oracle(), Claim::RaceFree, violation);
      while (!open.empty() && equal_.grant_wants())
        open = order_.attempt(ledger_.oracle(), Claim::RaceFree, violation);
      if (!open.empty() && !ledger_.discharge(about(Claim::RaceFree, b, what, open, &a))) return;
    }
  }

  /// Whether the element tells the block of both in one way. A tile order may be too hard to solve
  /// for two blocks, and yet be easy to undo.
  bool have_one_owner(const Access& first, const Access& second) {
    const auto owner = [&](const Access& access) -> const std::vector<Term>& {
      const auto [entry, is_new] = owners_.try_emplace(&access);
      if (is_new) entry->second = block_by_element(access);
      return entry->second;
    };
    return !owner(first).empty() && owner(first) == owner(second);
  }

  /// Within a thread class the order can only be that of the text. Asking for each direction apart
  /// halves the query, which matters for a ring in nested loops.
  bool are_in_turn(const Access& first, const Instance& a, const Access& second, const Instance& b,
                   Term collide, int hops) {
    if (&a.thread_class() != &b.thread_class()) return false;
    const Term both =
        collide && first.guard && b(second.guard) && !equal_.are_one_write(first, a, second, b);
    const auto holds = [&](const Access& earlier, const Instance& from, const Access& later,
                           const Instance& to, Term direction) {
      const Past past = order_.past_of(start_of(later.issue, to), hops);
      return ledger_.oracle().refutes(
          both && direction && past.given && !order_.precedes(earlier, from, past),
          name_of(Claim::RaceFree));
    };
    // For two executions of one access, either may be called the first.
    const Term backward = before(b, a);
    return holds(first, a, second, b, !backward) &&
           (&first == &second || holds(second, b, first, a, backward));
  }

  Term unordered(const Access& first, const Instance& a, const Access& second, const Instance& b,
                 int hops) {
    const Past before_b = order_.past_of(start_of(second.issue, b), hops, 1);
    const Term forward = order_.precedes(first, a, before_b);
    if (forward.is_true()) return !forward;
    const Past before_a = order_.past_of(start_of(first.issue, a), hops);
    return all_of(a.terms(), {first.guard, b(second.guard), before_a.given, before_b.given,
                              !forward, !order_.precedes(second, b, before_a),
                              !equal_.are_one_write(first, a, second, b),
                              !equal_.has_written_it(first, a, second, b, before_b),
                              !equal_.has_written_it(second, b, first, a, before_a)});
  }

  const ir::Kernel& kernel_;
  Order& order_;
  Ledger& ledger_;
  EqualStores equal_;
  std::map<const Access*, std::vector<Term>> owners_;
  size_t pairs_ = 0;
};

}  // namespace

bool is_private(const ir::Buffer& buffer) {
  return buffer.storage == ir::Storage::Local || buffer.storage == ir::Storage::Fragment;
}

Term same_element(const Access& first, const Instance& a, const Access& second, const Instance& b) {
  const Place& here = first.place;
  const Place& there = second.place;
  const bool one_frame = here.frame == there.frame && here.frame != ir::Frame::Strided &&
                         a(here.offset) == b(there.offset) &&
                         a.names(here.sizes) == b.names(there.sizes);
  if (!one_frame) return equal(a(here.flat), b(there.flat));
  return pairwise_equal(a.terms(), a.names(here.coordinates), b.names(there.coordinates));
}

void prove_race_freedom(const ir::Kernel& kernel, const Trace& trace, Order& order,
                        Ledger& ledger) {
  RaceProof(kernel, trace, order, ledger).run();
}

}  // namespace croq::verifier
