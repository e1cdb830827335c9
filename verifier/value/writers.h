#pragma once

#include "verifier/value/schedule.h"

/// Guesses at the executions of a write that supply a read. Whoever uses a guess checks it.
namespace croq::verifier {

/// Whether its iterations take turns in the slots of a buffer.
bool uses_ring(const Access& write);

class Writers {
 public:
  Writers(const ir::Kernel& kernel, const Schedule& schedule, const Access& read)
      : kernel_(kernel), schedule_(schedule), read_(read), terms_(read.guard.terms()) {}

  /// Whether the read could see it at all, going by where the two run.
  bool can_supply(const Access& write) const;
  /// Any execution of it that touches the memory that the read does, in new symbols.
  Execution any_execution(const Access& write) const;

  /// In the read's own iterations, as far as it has loops to match.
  Execution in_step(const Access& write) const;
  /// In whichever iterations the indices suggest.
  Execution solved(const Access& write, const Substitution& fixed = {}) const;
  /// In the first iteration of each loop, as when a block hands its part on before it waits.
  Execution at_start(const Access& write) const;
  /// Where blocks share out the steps of all tiles: in those that have the last and the first step
  /// of the read's tile.
  std::vector<Execution> by_shares(const Access& write) const;
  /// Some iterations away, as for a prefetch, or as the counts of a ring suggest.
  std::vector<Execution> further(const Access& write) const;

  /// The executions that touch the element, over as few `free` symbols as the indices suggest. It
  /// stays in the first `loops` iterations of the read.
  Execution every_execution(const Access& write, size_t loops, bool solves,
                            std::vector<std::pair<Term, Term>>& free) const;

 private:
  /// An iteration of the write, and the value that goes with the read's.
  using Pairs = std::vector<std::pair<Term, Term>>;

  bool is_by_owner(const Access& write) const;
  bool is_near(const Access& write) const;
  /// What any supplier shares with the read.
  Substitution fixed_for(const Access& write) const;
  void bind_owner(Execution& execution) const;
  Term conditions_of(const Access& write) const;
  Pairs pairs_of(const Access& write) const;
  Execution guess(const Access& write, const Substitution& fixed, const Pairs& defaults) const;
  void add_by_counts(const Access& write, std::vector<Execution>& found) const;

  const ir::Kernel& kernel_;
  const Schedule& schedule_;
  const Access& read_;
  Terms& terms_;
};

}  // namespace croq::verifier
