#include <algorithm>
#include <iterator>
#include <optional>

#include "verifier/logic/term.h"

namespace croq::verifier {
namespace {

Wide exact_product(Wide a, Wide b) {
  const Wide product = saturating_product(a, b);
  if (magnitude(product) >= kUnbounded) throw TooComplex();
  return product;
}

Term atom(Kind kind, std::vector<Term> operands, Range range) {
  Terms& terms = operands[0].terms();
  if (range.is_point()) return terms.literal(range.low);
  return terms.intern({.kind = kind, .operands = std::move(operands), .range = range});
}

/// `a` as `divisor * whole + rest`, with as much in `whole` as shows in the text of `a`.
struct Split {
  Term whole;
  Term rest;
};

Split split(Term a, Term divisor) {
  Terms& terms = a.terms();
  const Polynomial by(divisor);
  Polynomial whole;
  Polynomial rest(a);
  if (divisor.is_literal()) {
    whole.constant = floor_div(rest.constant, by.constant);
    rest.constant = floor_mod(rest.constant, by.constant);
  } else if (by.constant != 0 || by.monomials.size() != 1) {
    return a == divisor ? Split{terms.literal(1), terms.literal(0)} : Split{terms.literal(0), a};
  }
  const Wide scale = divisor.is_literal() ? by.constant : by.monomials.begin()->second;
  const auto needed =
      divisor.is_literal() ? std::vector<Term>() : factors_of(by.monomials.begin()->first);
  for (auto& [monomial, coefficient] : rest.monomials) {
    const std::vector<Term> factors = factors_of(monomial);
    if (coefficient % scale != 0 ||
        !std::includes(factors.begin(), factors.end(), needed.begin(), needed.end(), Older())) {
      continue;
    }
    std::vector<Term> others;
    std::set_difference(factors.begin(), factors.end(), needed.begin(), needed.end(),
                        std::back_inserter(others), Older());
    whole.add(product_of(terms, others), coefficient / scale);
    coefficient = 0;
  }
  return {whole.build(terms), rest.build(terms)};
}

/// `a` as `scale * scaled + small`, where `scale` divides `divisor` and `0 <= small < scale`.
struct Scaled {
  Wide scale;
  Term scaled;
  Term small;
};

std::optional<Scaled> common_scale(Term a, Wide divisor) {
  const Polynomial sum(a);
  std::vector<Wide> scales;
  Wide common = divisor;
  for (const auto& [monomial, coefficient] : sum.monomials) {
    scales.push_back(gcd(divisor, coefficient));
    common = gcd(common, coefficient);
  }
  scales.push_back(common);
  for (const Wide scale : scales) {
    if (scale == 1) continue;
    const auto [scaled, small] = split(a, a.terms().literal(scale));
    if (small->range.within({0, scale - 1})) return Scaled{scale, scaled, small};
  }
  return std::nullopt;
}

bool by_literal(Term term, Kind kind) { return term.is(kind) && term[1].is_literal(); }

Term quotient(Term rest, Term divisor) {
  if (divisor.is_literal() && !rest.is_literal()) {
    const Wide by = divisor->constant;
    if (const auto parts = common_scale(rest, by)) return parts->scaled / (by / parts->scale);
    if (by_literal(rest, Kind::Div)) return rest[0] / (rest[1] * by);
    if (by_literal(rest, Kind::Mod) && rest[1]->constant % by == 0) {
      return rest[0] / by % (rest[1]->constant / by);
    }
  }
  return atom(Kind::Div, {rest, divisor}, rest->range / divisor->range);
}

Term remainder(Term rest, Term divisor) {
  const Range laps = rest->range / divisor->range;
  if (laps.is_point()) return rest - divisor * laps.low;
  if (divisor.is_literal()) {
    const Wide by = divisor->constant;
    if (const auto parts = common_scale(rest, by)) {
      return parts->scaled % (by / parts->scale) * parts->scale + parts->small;
    }
    for (const auto& [monomial, coefficient] : Polynomial(rest).monomials) {
      if (by_literal(monomial, Kind::Mod) && monomial[1]->constant % by == 0) {
        return (rest + (monomial[0] - monomial) * coefficient) % divisor;
      }
    }
  }
  Range range = Range{0, divisor->range.high} + Range{0, -1};
  if (rest->range.low >= 0) range.high = std::min(range.high, rest->range.high);
  return atom(Kind::Mod, {rest, divisor}, range);
}

}  // namespace

void Polynomial::add(Term term, Wide factor) {
  if (!term.is(Kind::Linear)) {
    monomials[term] += factor;
    return;
  }
  constant += exact_product(term->constant, factor);
  for (size_t nth = 0; nth < term->operands.size(); ++nth) {
    monomials[term[nth]] += exact_product(term->coefficients[nth], factor);
  }
}

Term Polynomial::build(Terms& terms) const {
  Node node{.kind = Kind::Linear, .constant = constant, .range = terms.literal(constant)->range};
  for (const auto& [monomial, coefficient] : monomials) {
    if (coefficient == 0) continue;
    if (magnitude(coefficient) >= kUnbounded) throw TooComplex();
    node.operands.push_back(monomial);
    node.coefficients.push_back(coefficient);
    node.range = node.range + monomial->range * Range{coefficient, coefficient};
  }
  if (node.operands.size() > kMaxMonomials) throw TooComplex();
  if (constant == 0 && node.operands.size() == 1 && node.coefficients[0] == 1) {
    return node.operands[0];
  }
  return terms.intern(std::move(node));
}

std::vector<Term> factors_of(Term monomial) {
  return monomial.is(Kind::Product) ? monomial->operands : std::vector{monomial};
}

Term product_of(Terms& terms, std::vector<Term> atoms) {
  if (atoms.size() <= 1) return atoms.empty() ? terms.literal(1) : atoms[0];
  if (atoms.size() > kMaxDegree) throw TooComplex();
  std::sort(atoms.begin(), atoms.end(), Older());
  Range range{1, 1};
  for (const Term factor : atoms) range = range * factor->range;
  return terms.intern({.kind = Kind::Product, .operands = std::move(atoms), .range = range});
}

Term operator+(Term a, Term b) {
  if (b.is_literal(0)) return a;
  Polynomial sum(a);
  sum.add(b);
  return sum.build(a.terms());
}

Term operator-(Term a, Term b) {
  if (b.is_literal(0)) return a;
  Polynomial difference(a);
  difference.add(b, -1);
  return difference.build(a.terms());
}

Term operator*(Term a, Wide b) {
  if (b == 1) return a;
  Polynomial product;
  product.add(a, b);
  return product.build(a.terms());
}

Term operator*(Term a, Term b) {
  if (b.is_literal()) return a * b->constant;
  if (a.is_literal()) return b * a->constant;
  const Polynomial left(a);
  const Polynomial right(b);
  if (left.monomials.size() * right.monomials.size() > kMaxMonomials) throw TooComplex();
  Polynomial product;
  product.add(a, right.constant);
  for (const auto& [second, by_second] : right.monomials) {
    product.add(second, exact_product(left.constant, by_second));
    for (const auto& [first, by_first] : left.monomials) {
      std::vector<Term> atoms = factors_of(first);
      for (const Term factor : factors_of(second)) atoms.push_back(factor);
      product.add(product_of(a.terms(), std::move(atoms)), exact_product(by_first, by_second));
    }
  }
  return product.build(a.terms());
}

Term operator+(Term a, Wide b) { return a + a.terms().literal(b); }
Term operator-(Term a, Wide b) { return a + -b; }
Term operator-(Term a) { return a * -1; }
Term operator/(Term a, Wide b) { return a / a.terms().literal(b); }
Term operator%(Term a, Wide b) { return a % a.terms().literal(b); }

Term operator/(Term a, Term b) {
  const Term divisor = max(b, 1);
  const auto [whole, rest] = split(a, divisor);
  return whole + quotient(rest, divisor);
}

Term operator%(Term a, Term b) {
  const Term divisor = max(b, 1);
  return remainder(split(a, divisor).rest, divisor);
}

Term min(Term a, Term b) {
  const Range lead = (a - b)->range;
  if (lead.high <= 0 || a->range.high <= b->range.low) return a;
  if (lead.low >= 0 || b->range.high <= a->range.low) return b;
  if (Older()(b, a)) std::swap(a, b);
  return atom(Kind::Min, {a, b},
              {std::min(a->range.low, b->range.low), std::min(a->range.high, b->range.high)});
}

Term max(Term a, Term b) { return -min(-a, -b); }
Term max(Term a, Wide b) { return a->range.low >= b ? a : max(a, a.terms().literal(b)); }

Term choose(Term condition, Term if_true, Term if_false) {
  if (condition.is_true() || if_true == if_false) return if_true;
  if (condition.is_false()) return if_false;
  if (if_true.is_formula()) {
    if (if_true.is_true()) return condition || if_false;
    if (if_false.is_true()) return !condition || if_true;
    return (condition && if_true) || (!condition && if_false);
  }
  if (condition.is(Kind::Not)) return choose(condition[0], if_false, if_true);
  const Term lead = if_true - if_false;
  if (lead.is_literal()) return if_false + indicator(condition) * lead->constant;
  // What both sides share comes out, so that `c ? n + d : n` shows its step.
  Polynomial common;
  const Polynomial left(if_true);
  const Polynomial right(if_false);
  for (const auto& [monomial, coefficient] : left.monomials) {
    const auto other = right.monomials.find(monomial);
    if (other != right.monomials.end() && other->second == coefficient) {
      common.add(monomial, coefficient);
    }
  }
  const Term shared = common.build(condition.terms());
  const Term a = if_true - shared;
  const Term b = if_false - shared;
  return shared + atom(Kind::Choice, {condition, a, b}, hull(a->range, b->range));
}

Term indicator(Term condition) {
  Terms& terms = condition.terms();
  if (condition.is_true()) return terms.literal(1);
  if (condition.is(Kind::Not)) return -indicator(condition[0]) + 1;
  return atom(Kind::Choice, {condition, terms.literal(1), terms.literal(0)}, {0, 1});
}

}  // namespace croq::verifier
