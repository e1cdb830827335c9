#pragma once

#include <functional>
#include <map>

#include "verifier/proof/order.h"

namespace croq::verifier {

/// One execution of an access.
struct Execution {
  Term happens() const { return at.names.in_range(at.terms()) && at(access->guard); }

  const Access* access = nullptr;
  Instance at;
};

/// Which of two accesses to one element takes effect first. It rests on the lack of races: the two
/// then do not overlap, so it is enough to show that one starts before the other.
class Schedule {
 public:
  /// Builds one violation, for chains of some length.
  class Query {
   public:
    Query(const Schedule& schedule, int hops);

    /// It implies that the thread of `a` is first.
    Term precedes(const Execution& a, const Execution& b);
    /// The same for whichever participant has the element as its share. They may have new symbols,
    /// so a violation must only deny them.
    Term all_precede(const Execution& a, const Execution& b);
    Term precedes_all(const Execution& a, const Execution& b);

    /// What may be assumed of the new symbols.
    Term given;

   private:
    const Schedule& schedule_;
    int hops_;
    int generation_ = 0;
  };

  using Violation = std::function<Term(Query&)>;

  Schedule(const ir::Kernel& kernel, const Trace& trace, const std::vector<Order*>& orders);

  /// The order in which one thread would run them. It is the true one for a thread's own memory and
  /// for different launches, and a guess otherwise.
  Term in_text_order(const Execution& a, const Execution& b) const;
  /// Whether the text tells their true order.
  bool follows_text(const Access& a, const Access& b) const;
  /// That all iterations on the host agree.
  Term in_one_launch(const Execution& a, const Execution& b) const;
  /// Null on the host.
  Order* order_of(const Access& access) const;

  /// Any participant of a collective statement in each thread class, and that it is one. Two lists
  /// in one formula need different `generation`s.
  std::vector<std::pair<Term, Execution>> sharers_of(const Execution& one,
                                                     int generation = 0) const;

  /// Returns the formula that could not be refuted, or an empty term. The accesses of the violation
  /// are in the launch of `access`, or in no launch with one another.
  Term attempt(const Oracle& oracle, const Access& access, const Violation& violation) const;
  bool refutes_quickly(const Oracle& oracle, const Access& access,
                       const Violation& violation) const;

 private:
  size_t position_of(ir::StmtId stmt) const;
  Term formula_of(const Violation& violation, int hops) const;

  const ir::Kernel& kernel_;
  const Trace& trace_;
  std::map<const LaunchTrace*, Order*> orders_;
  std::vector<size_t> positions_;
};

}  // namespace croq::verifier
