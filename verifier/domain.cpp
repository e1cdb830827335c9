#include "verifier/domain.h"

#include <algorithm>

namespace croq::verifier {
namespace {

constexpr int kMaxRewrites = 200;

}  // namespace

Domain::Domain(SymbolicKernel& symbolic, const Requirements& requirements)
    : terms_(symbolic.terms), facts_(symbolic.assumptions) {
  for (const Requirement& requirement : requirements) {
    if (!requirement.condition.empty()) facts_ = facts_ && requirement.condition;
  }
  for (int round = 0; round < kMaxRewrites; ++round) {
    const std::vector<Term> parts = conjuncts_of(facts_);
    if (std::none_of(parts.begin(), parts.end(), [&](Term fact) { return absorb(fact); })) break;
  }
}

bool Domain::absorb(Term fact) {
  if (fact.is(Kind::IsZero)) return absorb_equation(fact[0]);
  if (fact.is(Kind::AtMostZero)) return absorb_bound(fact[0]);
  return fact.is(Kind::Not) && fact[0].is(Kind::AtMostZero) && absorb_bound(-fact[0][0] + 1);
}

bool Domain::absorb_equation(Term zero) {
  if (zero.is(Kind::Mod) && zero[1].is_literal()) {
    const Polynomial multiple(zero[0]);
    if (multiple.constant != 0 || multiple.monomials.size() != 1) return false;
    const auto [symbol, coefficient] = *multiple.monomials.begin();
    if (!symbol.is(Kind::Symbol)) return false;
    const Wide step = zero[1]->constant / gcd(zero[1]->constant, coefficient);
    const Range range{-floor_div(-symbol->range.low, step), floor_div(symbol->range.high, step)};
    if (range.low > range.high) return false;
    replace(symbol, fresh(range, lift(symbol) / step) * step);
    return true;
  }
  for (const auto& [monomial, coefficient] : Polynomial(zero).monomials) {
    if (!monomial.is(Kind::Symbol) || magnitude(coefficient) != 1) continue;
    const Term value = monomial - zero * coefficient;
    if (value.mentions(monomial) || value->has_calls) continue;
    replace(monomial, value);
    return true;
  }
  return false;
}

bool Domain::absorb_bound(Term at_most_zero) {
  const Polynomial sum(at_most_zero);
  if (sum.monomials.size() != 1) return false;
  const auto [symbol, coefficient] = *sum.monomials.begin();
  if (!symbol.is(Kind::Symbol)) return false;
  Range range = symbol->range;
  if (coefficient > 0) range.high = floor_div(-sum.constant, coefficient);
  if (coefficient < 0) range.low = -floor_div(-sum.constant, -coefficient);
  if (range.low > range.high || !range.within(symbol->range)) return false;
  replace(symbol, fresh(range, lift(symbol)));
  return true;
}

Term Domain::fresh(Range range, Term meaning) {
  if (range.is_point()) return terms_.literal(range.low);
  const std::string name = meaning->symbols.empty() ? "shape" : meaning->symbols.front()->name;
  const Term symbol = terms_.symbol(name, Sort::Shape, range);
  backward_.bind(symbol, meaning);
  return symbol;
}

void Domain::replace(Term symbol, Term value) {
  const Substitution change(symbol, value);
  facts_ = change(facts_) && change.in_range(terms_);
  forward_ = forward_.then(change);
}

Valuation Domain::lower(const Valuation& inputs) const {
  Valuation values = inputs;
  for (const auto& [symbol, meaning] : backward_.values()) {
    if (const auto value = evaluate(meaning, inputs)) values[symbol] = *value;
  }
  return values;
}

}  // namespace croq::verifier
