#pragma once

#include <memory>

#include "verifier/proof/equal_stores.h"
#include "verifier/value/steps.h"
#include "verifier/value/writers.h"

/// What each read of written memory finds: the value of the last write before it, combined with all
/// the accumulations since.
///
/// Which write that is, is guessed. The solver then shows that the guess comes before the read, and
/// that every other write of the element comes before the guess or after the read. The six other
/// properties must be proved, since the order of accesses rests on them.
///
/// What it can miss: writers that `writers.h` does not guess, and atomics other than sums, maxima
/// and minima that are all over before the read.
namespace croq::verifier {

class Sources {
 public:
  /// `orders` has one entry for each launch.
  Sources(const ir::Kernel& kernel, const Trace& trace, const std::vector<Order*>& orders,
          const Oracle& oracle, Data& data);

  bool has(const Access& access) const;
  /// In the read's own symbols. It holds wherever the read happens.
  const Datum* value_of(const Access& read);
  /// Null if the call is no more than it seems.
  const Datum* meaning_of(Term call) const;

  /// A write, in its own symbols.
  struct Write {
    const Access* access = nullptr;
    /// Null for an atomic or an MMA that accumulates.
    const Datum* value = nullptr;
    /// If it accumulates.
    std::optional<Step> step;
  };
  const std::vector<Write>& writes_of(ir::BufferId buffer);

  /// Each implies that some write stores the element of a read by the caller, and a violation must
  /// only deny them. Where a table gives the place, the write's indices may be among the `hints`.
  std::vector<Term> ways_to_write(const Access& read, const std::vector<Term>& hints);

  const ir::Kernel& kernel() const { return kernel_; }
  const Trace& trace() const { return trace_; }
  /// Each may hold where a read sees another write than seems meant.
  std::vector<Term> suspects;

 private:
  friend class Resolution;

  Write describe(const Access& access);
  /// Lets `meaning_of` know the calls in this execution's conditions.
  void explain(const Execution& execution);
  Term are_one_write(const Execution& a, const Execution& b);
  bool grant_wants();

  const ir::Kernel& kernel_;
  const Trace& trace_;
  const Oracle& oracle_;
  Data& data_;
  Steps steps_;
  Schedule schedule_;
  std::map<const Order*, std::unique_ptr<EqualStores>> equal_stores_;
  std::map<ir::BufferId, std::vector<Write>> writes_;
  std::map<const Access*, const Datum*> values_;
  TermMap<const Datum*> meanings_;
};

}  // namespace croq::verifier
