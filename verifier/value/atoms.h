#pragma once

#include <deque>

#include "verifier/value/scope.h"
#include "verifier/value/series.h"

namespace croq::verifier {

/// Gives equal functions of equal operands one head.
class Atoms {
 public:
  explicit Atoms(Scope& scope) : scope_(scope) {}

  /// For a head that has no operands.
  Atom plain(Head::Kind kind, std::vector<Term> arguments = {}, int place = 0);
  /// Unless some operand has a sum, no monomial may have a condition.
  Atom compound(Head::Kind kind, const std::string& name, std::vector<Series> operands);

  /// An integer that depends on the atom alone: its sign, or its value if that is whole.
  Term sign_of(const Atom& atom);
  Term integer_of(const Atom& atom);

 private:
  const Head& add(Head head);
  Atom by_shape(Head head);
  std::optional<Atom> as_instance_of(const Head& known, const std::vector<Series>& operands);

  Scope& scope_;
  std::deque<Head> heads_;
};

/// Sorts monomials by their atoms, so that equal series mostly start with the same one.
void sort_by_atoms(Series& series);

}  // namespace croq::verifier
