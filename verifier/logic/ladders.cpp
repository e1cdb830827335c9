#include "verifier/logic/ladders.h"

#include <algorithm>

namespace croq::verifier {
namespace {

constexpr size_t kMaxRungs = 24;

bool is_comparison(Term term) { return term.is(Kind::AtMostZero) || term.is(Kind::IsZero); }

bool is_multiple_of_index(Term term) {
  return term.is(Kind::Product) && !term.depends_only_on_shape();
}

/// `64 * row + offset` is compared by its row first, which the reals would not know.
Term by_digits(Term comparison) {
  Terms& terms = comparison.terms();
  const Polynomial sum(comparison[0]);
  Wide unit = 1;
  for (const auto& [monomial, coefficient] : sum.monomials)
    unit = std::max(unit, magnitude(coefficient));
  Polynomial multiples;
  for (const auto& [monomial, coefficient] : sum.monomials) {
    if (coefficient % unit == 0) multiples.add(monomial, coefficient / unit);
  }
  const Term row = multiples.build(terms);
  const Term offset = comparison[0] - row * unit;
  const Range carries = (offset + (unit - 1))->range / Range{unit, unit};
  if (unit == 1) return comparison;
  if (carries.high - carries.low > 2) {
    const bool bounds_index = comparison.is(Kind::AtMostZero) && offset->symbols.size() == 1;
    return bounds_index ? row + (offset + (unit - 1)) / unit <= 0 : comparison;
  }
  std::vector<Term> cases;
  for (Wide carry = carries.low; carry <= carries.high; ++carry) {
    cases.push_back(comparison.is(Kind::IsZero)
                        ? equal(row + carry, 0) && equal(offset, carry * unit)
                        : row + carry <= 0 && offset <= carry * unit);
  }
  return any_of(terms, cases);
}

/// All that `size` multiplies in a sum, up to a constant factor. Empty if that is nothing.
Term rung_in(Term sum, Term size) {
  Polynomial rung;
  Wide common = 0;
  for (const auto& [monomial, coefficient] : Polynomial(sum).monomials) {
    std::vector<Term> others = factors_of(monomial);
    const auto own = std::ranges::find(others, size);
    if (own == others.end() || others.size() == 1) continue;
    others.erase(own);
    rung.add(product_of(sum.terms(), others), coefficient);
    common = gcd(common, coefficient);
  }
  if (rung.monomials.empty()) return {};
  // A loop may count down from a quotient.
  const auto lead = std::ranges::max_element(
      rung.monomials, {}, [](const auto& part) { return part.first.is(Kind::Div); });
  if (lead->second < 0) common = -common;
  for (auto& [monomial, coefficient] : rung.monomials) coefficient /= common;
  return rung.build(sum.terms());
}

/// The terms that are compared or divided, and what each quotient stands for.
std::vector<Term> sums_in(Term formula) {
  std::vector<Term> sums;
  visit(formula, [&](Term part) {
    if (part.is(Kind::Linear) || part.is(Kind::Product)) return;
    std::ranges::copy_if(part->operands, std::back_inserter(sums),
                         [](Term operand) { return !operand.is_formula(); });
    if (part.is(Kind::Div) || part.is(Kind::Mod)) sums.push_back(part[0] / part[1] * part[1]);
  });
  return sums;
}

/// For each size that multiplies an index: all that it multiplies.
TermMap<std::vector<Term>> rungs_of(Term formula) {
  std::vector<Term> sums = sums_in(formula);
  TermMap<std::vector<Term>> rungs;
  for (const Term sum : sums) {
    for (const auto& [monomial, coefficient] : Polynomial(sum).monomials) {
      if (!is_multiple_of_index(monomial)) continue;
      for (const Term size : monomial->operands) {
        if (!size.depends_only_on_shape() || rungs.contains(size)) continue;
        rungs[size] = {formula.terms().literal(0)};
        // A share of the work is given by its multiple.
        if (size.is(Kind::Div)) rungs[size].push_back(size[1]);
      }
    }
  }
  // A rung may be a multiple of another size in turn.
  for (size_t nth = 0; nth < sums.size(); ++nth) {
    for (auto& [size, own] : rungs) {
      const Term rung = rung_in(sums[nth], size);
      if (rung.empty() || own.size() == kMaxRungs || std::ranges::count(own, rung) > 0) continue;
      own.push_back(rung);
      sums.push_back(rung);
    }
  }
  return rungs;
}

Term keeps_order(Term size, Term gap) {
  const Term multiple = gap * size;
  return size < 0 || ((gap < 0 || multiple >= 0) && (gap > 0 || multiple <= 0) &&
                      (gap <= 0 || multiple >= size) && (gap >= 0 || multiple <= -size));
}

}  // namespace

bool has_ladders(Term formula) {
  return contains(formula, [](Term part) {
    return is_hard_quotient(part) && contains(part[0], is_multiple_of_index);
  });
}

bool Ladders::refute(Term facts, Term formula) {
  for (const Term fact : conjuncts_of(facts)) {
    if (!contains(fact, [](Term part) { return part.is(Kind::Product); }))
      formula = formula && fact;
  }
  problem_.clear(/*thorough=*/false);
  try {
    problem_.add(
        rewrite(formula, [](Term part) { return is_comparison(part) ? by_digits(part) : Term(); }));
    if (const Answer answer = problem_.check(); answer != Answer::Possible)
      return answer == Answer::Impossible;
    for (const auto& [size, rungs] : rungs_of(formula)) {
      for (size_t high = 0; high < rungs.size(); ++high) {
        for (size_t low = 0; low < high; ++low)
          problem_.add(keeps_order(size, rungs[high] - rungs[low]));
      }
    }
  } catch (const TooComplex&) {
    return false;
  }
  return problem_.check() == Answer::Impossible;
}

}  // namespace croq::verifier
