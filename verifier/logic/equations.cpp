#include "verifier/logic/equations.h"

#include "verifier/logic/quotients.h"

namespace croq::verifier {
namespace {

constexpr int kMaxEquations = 24;

/// Takes the widest symbol, since that is mostly an index which the others are digits of.
Substitution solve_one(Term formula) {
  for (const Term fact : conjuncts_of(formula)) {
    if (!fact.is(Kind::IsZero)) continue;
    Term symbol;
    Term value;
    for (const auto& [monomial, coefficient] : Polynomial(fact[0]).monomials) {
      if (!monomial.is(Kind::Symbol) || monomial->sort == Sort::Shape ||
          magnitude(coefficient) != 1)
        continue;
      const Term rest = monomial - fact[0] * coefficient;
      const auto width = [](Term term) { return term->range.high - term->range.low; };
      if (rest.mentions(monomial) || width(rest) > 2 * width(monomial) + 1) continue;
      if (symbol.empty() || width(monomial) >= width(symbol)) {
        symbol = monomial;
        value = rest;
      }
    }
    if (!symbol.empty()) return {symbol, value};
  }
  return {};
}

}  // namespace

Substitution solve_equations(Term formula) {
  Substitution all;
  for (int round = 0; round < kMaxEquations; ++round) {
    const Substitution one = solve_one(formula);
    if (one.values().empty()) break;
    formula = one(formula);
    all = all.then(one);
  }
  return all;
}

Term without_equations(Term formula) {
  const Substitution values = solve_equations(formula);
  return rejoined(values(formula) && values.in_range(formula.terms()));
}

}  // namespace croq::verifier
