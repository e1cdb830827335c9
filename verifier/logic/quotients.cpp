#include "verifier/logic/quotients.h"

#include <algorithm>

#include "verifier/logic/rewrite.h"

namespace croq::verifier {
namespace {

/// The sum with one remainder joined to its quotient, or empty.
Term with_one_joined(Term sum) {
  const Polynomial own(sum);
  for (const auto& [monomial, coefficient] : own.monomials) {
    const std::vector<Term> factors = factors_of(monomial);
    for (size_t nth = 0; nth < factors.size(); ++nth) {
      const Term rest = factors[nth];
      if (!rest.is(Kind::Mod)) continue;
      std::vector<Term> others = factors;
      others.erase(others.begin() + nth);
      const Term scale = product_of(sum.terms(), std::move(others)) * coefficient;
      const Term whole = rest[0] / rest[1] * rest[1] * scale;
      const auto is_there = [&](const auto& part) {
        const auto found = own.monomials.find(part.first);
        return found != own.monomials.end() && found->second == part.second;
      };
      if (!whole.is_literal() && std::ranges::all_of(Polynomial(whole).monomials, is_there))
        return sum - whole + (rest[0] - rest) * scale;
    }
  }
  return {};
}

Term rejoin(Term term, TermMap<Term>& done) {
  if (term->operands.empty()) return term;
  if (const auto known = done.find(term); known != done.end()) return known->second;
  Term result =
      rewrite(term, [&](Term part) { return part == term ? Term() : rejoin(part, done); });
  while (result.is(Kind::Linear) && result->operands.size() > 1) {
    const Term shorter = with_one_joined(result);
    if (shorter.empty()) break;
    result = shorter;
  }
  return done[term] = result;
}

}  // namespace

Term rejoined(Term term) {
  TermMap<Term> done;
  return rejoin(term, done);
}

}  // namespace croq::verifier
