#pragma once

#include "verifier/symbolic_kernel.h"

namespace croq::verifier {

/// The allowed shapes, in variables that make the most of what is known: `K % 64 == 0` turns `K`
/// into `64 * k`, an equation removes a variable, and a bound narrows a range. Tile counts and
/// floored chunk sizes then fold, and most products disappear.
class Domain {
 public:
  Domain(SymbolicKernel& symbolic, const Requirements& requirements);

  /// What is left of the conditions.
  Term facts() const { return facts_; }
  /// From the inputs' own symbols to this domain's, and back.
  Term lower(Term term) const { return forward_(term); }
  Term lift(Term term) const { return backward_(term); }
  /// This domain's symbols, at the inputs' values.
  Valuation lower(const Valuation& inputs) const;

 private:
  bool absorb(Term fact);
  bool absorb_equation(Term zero);
  bool absorb_bound(Term at_most_zero);
  Term fresh(Range range, Term meaning);
  void replace(Term symbol, Term value);

  Terms& terms_;
  Term facts_;
  Substitution forward_;
  Substitution backward_;
};

}  // namespace croq::verifier
