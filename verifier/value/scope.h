#pragma once

#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/source.h"
#include "verifier/logic/solver.h"

namespace croq::verifier {

/// Ends an attempt to prove a value. The text completes "proofs do not follow".
class NotFollowed : public std::runtime_error {
 public:
  NotFollowed(Location where, const std::string& what)
      : std::runtime_error(what), location(where) {}

  Location location;
};

/// What is known where a value is being worked out, and the cases that proofs could not rule out.
class Scope {
 public:
  /// Adds to what is known, for as long as it lives.
  class Assumption {
   public:
    Assumption(Scope& scope, Term fact);
    Assumption(const Assumption&) = delete;
    Assumption& operator=(const Assumption&) = delete;
    ~Assumption() { scope_.known_ = before_; }

   private:
    Scope& scope_;
    Term before_;
  };

  Scope(Terms& terms, const Oracle& oracle)
      : terms_(terms), oracle_(oracle), known_(terms.truth(true)) {}

  Terms& terms() const { return terms_; }
  const Oracle& oracle() const { return oracle_; }
  Term known() const { return known_; }
  void assume(Term fact) { known_ = known_ && fact; }

  /// A cheap look, whose failure means nothing.
  bool rules_out(Term formula);
  /// Whether the formula holds here, if a cheap look tells.
  std::optional<bool> decide(Term formula);
  /// With the choices made that are settled here.
  Term simplified(Term term);
  /// With no division by a variable that the dividend is below.
  Term without_quotients(Term term);
  /// If the solver finds a case instead, the formula becomes a suspect.
  bool refutes(Term violation);
  /// Returns only if this place cannot be reached.
  void give_up(Location location, const std::string& what);

  /// A new symbol for a sum to range over, from 0 to below `count`.
  Term new_bound(Term count);
  /// Those that the terms mention, oldest first.
  std::vector<Term> bound_in(const std::vector<Term>& terms) const;

  /// Each may hold where the kernel is wrong. The earlier ones say more.
  std::vector<Term> suspects;

 private:
  Answer ask(Term formula, Effort effort);

  Terms& terms_;
  const Oracle& oracle_;
  Term known_;
  std::vector<Term> bound_;
  std::set<Term, Older> asked_;
};

}  // namespace croq::verifier
