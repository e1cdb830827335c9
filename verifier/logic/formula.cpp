#include <algorithm>

#include "verifier/logic/term.h"

namespace croq::verifier {
namespace {

Term connective(Terms& terms, Kind kind, std::vector<Term> operands) {
  return terms.intern({.kind = kind, .operands = std::move(operands), .range = {0, 1}});
}

/// Divides the coefficients by their common factor, which it returns. The constant stays.
Wide reduce(Polynomial& sum) {
  Wide common = 0;
  for (const auto& [monomial, coefficient] : sum.monomials) common = gcd(common, coefficient);
  for (auto& [monomial, coefficient] : sum.monomials) coefficient /= common;
  return common;
}

// Comparisons keep their first coefficient positive, so that a negation is always a `Not`.

Term at_most_zero(Term value) {
  Terms& terms = value.terms();
  if (value->range.high <= 0 || value->range.low > 0) return terms.truth(value->range.high <= 0);
  Polynomial sum(value);
  if (sum.monomials.begin()->second < 0) return !at_most_zero(-value + 1);
  const Wide common = reduce(sum);
  sum.constant = -floor_div(-sum.constant, common);
  return connective(terms, Kind::AtMostZero, {sum.build(terms)});
}

Term is_zero(Term value) {
  Terms& terms = value.terms();
  if (value->range.high < 0 || value->range.low > 0) return terms.truth(false);
  if (value->range.is_point()) return terms.truth(true);
  Polynomial sum(value);
  if (sum.monomials.begin()->second < 0) return is_zero(-value);
  const Wide common = reduce(sum);
  if (sum.constant % common != 0) return terms.truth(false);
  sum.constant /= common;
  const Term first = sum.monomials.begin()->first;
  if (sum.monomials.size() == 1 && first.is(Kind::Choice) && first == indicator(first[0])) {
    return sum.constant == 0 ? !first[0] : first[0];
  }
  return connective(terms, Kind::IsZero, {sum.build(terms)});
}

}  // namespace

Term operator<=(Term a, Term b) { return at_most_zero(a - b); }
Term operator<=(Term a, Wide b) { return at_most_zero(a - b); }
Term operator<(Term a, Term b) { return !(b <= a); }
Term operator<(Term a, Wide b) { return a <= b - 1; }
Term operator>=(Term a, Term b) { return b <= a; }
Term operator>=(Term a, Wide b) { return !(a < b); }
Term operator>(Term a, Term b) { return !(a <= b); }
Term operator>(Term a, Wide b) { return !(a <= b); }
Term equal(Term a, Wide b) { return is_zero(a - b); }
Term equal(Term a, Term b) { return a.is_formula() ? choose(a, b, !b) : is_zero(a - b); }

Term operator!(Term a) { return a.is(Kind::Not) ? a[0] : connective(a.terms(), Kind::Not, {a}); }

Term operator&&(Term a, Term b) {
  if (a.is_true() || b.is_false() || a == b) return b;
  if (b.is_true() || a.is_false()) return a;
  return all_of(a.terms(), {a, b});
}

Term operator||(Term a, Term b) { return !(!a && !b); }

Term all_of(Terms& terms, const std::vector<Term>& formulas) {
  std::vector<Term> parts;
  for (const Term formula : formulas) {
    if (formula.is(Kind::And)) {
      parts.insert(parts.end(), formula->operands.begin(), formula->operands.end());
    } else {
      parts.push_back(formula);
    }
  }
  std::sort(parts.begin(), parts.end(), Older());
  parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
  const auto held = [&](Term part) {
    return std::binary_search(parts.begin(), parts.end(), part, Older());
  };
  for (const Term part : parts) {
    if (!part.is(Kind::Not)) continue;
    const Term denied = part[0];
    if (denied.is(Kind::And) ? std::all_of(denied->operands.begin(), denied->operands.end(), held)
                             : held(denied)) {
      return terms.truth(false);
    }
  }
  return parts.size() == 1 ? parts[0] : connective(terms, Kind::And, std::move(parts));
}

Term any_of(Terms& terms, const std::vector<Term>& formulas) {
  std::vector<Term> negated;
  negated.reserve(formulas.size());
  for (const Term formula : formulas) negated.push_back(!formula);
  return !all_of(terms, negated);
}

Term within(Term value, const Range& range) {
  const Term always = value.terms().truth(true);
  return (range.low <= value->range.low ? always : value >= range.low) &&
         (range.high >= value->range.high ? always : value <= range.high);
}

Term pairwise_equal(Terms& terms, const std::vector<Term>& a, const std::vector<Term>& b) {
  std::vector<Term> equations;
  equations.reserve(a.size());
  for (size_t nth = 0; nth < a.size(); ++nth) equations.push_back(equal(a[nth], b[nth]));
  return all_of(terms, equations);
}

std::vector<Term> conjuncts_of(Term formula) {
  return formula.is(Kind::And) ? formula->operands : std::vector{formula};
}

}  // namespace croq::verifier
