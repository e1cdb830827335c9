#pragma once

#include <list>

#include "verifier/proof/flag.h"
#include "verifier/proof/sites.h"

/// Happens-before between blocks. `a` is before `b` if, with each step in the order of `order.h`:
///
///     a, a fence, a write of a flag    ...observed by...    a read of it, a fence, b
///
/// `flag.h` says which writes a read observes, and `sites.h` guesses the four executions.
///
/// Such a step may also end at whichever block set a second flag that `b` has seen.
///
/// What it can miss: longer chains, unless one flag counts all their blocks; flags in shared
/// memory; and flags that go down as well as up, as locks do.
namespace croq::verifier {

class Handoffs {
 public:
  /// Gives itself to the order, and keeps the flags whose resets it can show to come last.
  Handoffs(const ir::Kernel& kernel, Order& order, const Oracle& oracle);
  Handoffs(const Handoffs&) = delete;
  Handoffs& operator=(const Handoffs&) = delete;

  /// Null if nothing is known of it.
  Flag* flag_of(ir::BufferId buffer);

  struct Bridge {
    /// Fences in the block of `a` that are before `b`.
    std::vector<Candidate> fences;
    /// That the access is an atomic that was observed before `b`, or that `b` cannot happen.
    Term is_over;
  };
  Bridge between(const Access& access, const Instance& a, const Instance& b);

  /// That two different additions, one before each execution, were given the same ticket, or
  /// that one overflowed. That cannot be.
  Term share_ticket(const Instance& a, const Instance& b, const Flag* except = nullptr);

  /// The same execution in whichever block was the last to count.
  struct InLastBlock {
    Instance instance;
    /// What is known of that block, once all have counted.
    Term known;
    /// Any one of the additions.
    Candidate rival;
  };
  std::vector<InLastBlock> in_last_block(const Instance& at);

  /// Whether the blocks share out their work by division, so that each guess is hard arithmetic.
  bool are_costly() const;
  /// Leaves out the guesses in other iterations, which are seldom the right ones.
  bool stays_in_iteration = false;

 private:
  std::vector<Instance> near(const Point& site, const Instance& anchor, Side side,
                             const std::vector<const Instance*>& threads) const;
  std::vector<Instance> reads_before(const FlagOperation& read, const Instance& b,
                                     const FlagOperation& write, const Instance& w) const;
  std::vector<Instance> fences_between(const Instance& from, const Instance& to) const;
  /// `found` takes each read before `b`, with the condition that it observes the write.
  void for_observers(Flag& flag, const FlagOperation& write, const Instance& w, const Instance& b,
                     Term& impossible, const std::function<void(const Instance&, Term)>& found);
  Term is_fenced(const Instance& from, const Instance& to) const;
  Term relayed(const Access& access, const Instance& a, const Instance& b);
  bool are_resets_last(const Flag& flag);

  Order& order_;
  const Oracle& oracle_;
  const LaunchTrace& launch_;
  std::list<Flag> flags_;
  bool is_relaying_ = false;
  int next_generation_ = 100'000;
};

}  // namespace croq::verifier
