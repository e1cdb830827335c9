#include "verifier/value/series.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace croq::verifier {
namespace {

/// A few roundings to `f32`.
constexpr double kClose = 0x1p-21;
constexpr size_t kMaxSeries = 2048;

Interval interval_of(Term integer, bool trusts_ranges) {
  const Range range = trusts_ranges || integer.is_literal() ? integer->range : Range();
  return {range.low <= -kUnbounded ? -INFINITY : static_cast<double>(range.low),
          range.high >= kUnbounded ? INFINITY : static_cast<double>(range.high)};
}

/// It stays off zero where underflow would not.
double times(double a, double b) {
  if (a == 0 || b == 0) return 0;
  return std::copysign(std::max(std::fabs(a * b), DBL_MIN), a * b);
}

Interval operator*(const Interval& a, const Interval& b) {
  const auto [low, high] = std::minmax(
      {times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

/// False if they do not differ only in their numbers.
bool absorb(Monomial& into, const Monomial& other) {
  if (into.when != other.when || into.bound != other.bound || into.atoms != other.atoms ||
      std::ranges::any_of(into.atoms, is_infinite))
    return false;
  if (are_close(std::fabs(into.coefficient), std::fabs(other.coefficient))) {
    const bool agree = (into.coefficient > 0) == (other.coefficient > 0);
    into.weight = agree ? into.weight + other.weight : into.weight - other.weight;
    return true;
  }
  const bool are_literals = into.weight.is_literal() && other.weight.is_literal();
  if (into.weight != other.weight && !are_literals) return false;
  double added = other.coefficient;
  if (are_literals) {
    into.coefficient *= static_cast<double>(into.weight->constant);
    added *= static_cast<double>(other.weight->constant);
    into.weight = into.weight.terms().literal(1);
  }
  into.coefficient = are_close(into.coefficient, -added) ? 0 : into.coefficient + added;
  return true;
}

bool is_zero(const Monomial& monomial) {
  return monomial.coefficient == 0 || monomial.weight.is_literal(0) || monomial.when.is_false();
}

void check(double coefficient) {
  if (!std::isnormal(coefficient)) throw TooComplex();
}

Monomial product(Monomial a, const Monomial& b) {
  a.coefficient *= b.coefficient;
  check(a.coefficient);
  a.weight = a.weight * b.weight;
  a.when = a.when && b.when;
  a.bound.insert(a.bound.end(), b.bound.begin(), b.bound.end());
  for (const Atom& atom : b.atoms) {
    const auto inverse =
        std::ranges::find(a.atoms, Atom{atom.head, atom.arguments, !atom.is_inverse});
    if (inverse != a.atoms.end()) {
      a.atoms.erase(inverse);
    } else {
      a.atoms.insert(std::ranges::upper_bound(a.atoms, atom, comes_before), atom);
    }
  }
  const auto divisor = std::ranges::find_if(a.atoms, [&](const Atom& atom) {
    return atom.is_inverse && atom.head->kind == Head::Kind::Integer &&
           atom.arguments[0] == a.weight;
  });
  if (divisor != a.atoms.end()) {
    a.atoms.erase(divisor);
    a.weight = a.weight.terms().literal(1);
  }
  return a;
}

}  // namespace

bool are_close(double a, double b) {
  return std::fabs(a - b) <= kClose * std::max(std::fabs(a), std::fabs(b));
}

Series constant(Terms& terms, double value) { return scaled(series_of(terms.literal(1)), value); }

Series series_of(Term integer) {
  if (integer.is_literal(0)) return {};
  return {{.weight = integer, .when = integer.terms().truth(true)}};
}

Series series_of(Terms& terms, Atom atom) {
  return {{.weight = terms.literal(1), .when = terms.truth(true), .atoms = {std::move(atom)}}};
}

Term term_of(Terms& terms, const Series& series) {
  Term sum = terms.literal(0);
  for (const Monomial& monomial : series) {
    const double factor = monomial.coefficient;
    if (!monomial.atoms.empty() || !monomial.bound.empty() || factor != std::trunc(factor) ||
        std::fabs(factor) > INT32_MAX)
      return {};
    sum =
        sum + choose(monomial.when, monomial.weight * static_cast<Wide>(factor), terms.literal(0));
  }
  return sum;
}

bool has_sums(const Series& series) {
  return std::ranges::any_of(series, [](const Monomial& one) { return !one.bound.empty(); });
}

bool is_infinite(const Atom& atom) {
  return atom.head->kind == Head::Kind::PlusInfinity ||
         atom.head->kind == Head::Kind::MinusInfinity;
}

bool has_infinity(const Series& series) {
  return std::ranges::any_of(
      series, [](const Monomial& one) { return std::ranges::any_of(one.atoms, is_infinite); });
}

double number_of(const Monomial& monomial) {
  return monomial.coefficient *
         (monomial.weight.is_literal() ? static_cast<double>(monomial.weight->constant) : 1);
}

bool is_minus_infinity(const Monomial& monomial) {
  return !monomial.atoms.empty() && monomial.atoms[0].head->kind == Head::Kind::MinusInfinity;
}

bool is_minus_infinity(const Series& series) {
  return std::ranges::any_of(series,
                             [](const Monomial& one) {
                               return is_minus_infinity(one) && one.when.is_true() &&
                                      one.bound.empty();
                             }) &&
         std::ranges::all_of(series, [](const Monomial& one) {
           return is_minus_infinity(one) || !has_infinity({one});
         });
}

bool is_integral(const Series& series) {
  const auto is_whole = [](const Atom& atom) { return atom.head->is_integral && !atom.is_inverse; };
  return std::ranges::all_of(series, [&](const Monomial& one) {
    return one.coefficient == std::trunc(one.coefficient) &&
           std::ranges::all_of(one.atoms, is_whole);
  });
}

Interval interval_of(const Atom& atom, bool trusts_ranges) {
  const Interval own = atom.head->kind == Head::Kind::Integer
                           ? interval_of(atom.arguments[0], trusts_ranges)
                           : atom.head->values;
  if (!atom.is_inverse) return own;
  if (own.has_zero()) return {};
  return own.low > 0 ? Interval{std::max(1 / own.high, DBL_MIN), 1 / own.low}
                     : Interval{1 / own.high, std::min(1 / own.low, -DBL_MIN)};
}

Interval interval_of(const Series& series, bool trusts_ranges) {
  Interval total{0, 0};
  for (const Monomial& monomial : series) {
    Interval part = Interval{monomial.coefficient, monomial.coefficient} *
                    interval_of(monomial.weight, trusts_ranges);
    for (size_t nth = 0; nth < monomial.atoms.size(); ++nth) {
      Interval factor = interval_of(monomial.atoms[nth], trusts_ranges);
      if (nth + 1 < monomial.atoms.size() && monomial.atoms[nth] == monomial.atoms[nth + 1]) {
        factor = factor * factor;
        factor.low = std::max(factor.low, 0.0);
        ++nth;
      }
      part = part * factor;
    }
    if (!monomial.when.is_true()) part = part * Interval{0, 1};
    for (const Term symbol : monomial.bound)
      part = part * Interval{0, interval_of(symbol, /*trusts_ranges=*/true).high + 1};
    total = {total.low + part.low, total.high + part.high};
  }
  return std::isnan(total.low) || std::isnan(total.high) ? Interval() : total;
}

void add_to(Series& sum, const Series& more) {
  for (const Monomial& monomial : more) {
    if (std::ranges::none_of(sum, [&](Monomial& own) { return absorb(own, monomial); }))
      sum.push_back(monomial);
  }
  std::erase_if(sum, is_zero);
  if (sum.size() > kMaxSeries) throw TooComplex();
}

Series scaled(Series series, double factor) {
  if (factor == 0) return {};
  for (Monomial& monomial : series) check(monomial.coefficient *= factor);
  return series;
}

Series guarded(Series series, Term condition) {
  for (Monomial& monomial : series) monomial.when = monomial.when && condition;
  std::erase_if(series, is_zero);
  return series;
}

Series product(const Series& a, const Series& b) {
  if (a.size() * b.size() > kMaxSeries) throw TooComplex();
  Series result;
  for (const Monomial& left : a) {
    for (const Monomial& right : b) add_to(result, {product(left, right)});
  }
  return result;
}

Series substituted(Series series, const Substitution& names) {
  for (Monomial& monomial : series) {
    monomial.weight = names(monomial.weight);
    monomial.when = names(monomial.when);
    for (Atom& atom : monomial.atoms) atom.arguments = names(atom.arguments);
  }
  std::erase_if(series, is_zero);
  return series;
}

bool comes_before(const Atom& a, const Atom& b) {
  if (a.head != b.head) return a.head->number < b.head->number;
  if (a.is_inverse != b.is_inverse) return b.is_inverse;
  const auto constant_of = [](Term term) { return term->constant; };
  return std::ranges::lexicographical_compare(a.arguments, b.arguments, {}, constant_of,
                                              constant_of);
}

bool have_same_heads(const Monomial& a, const Monomial& b) {
  return std::ranges::equal(a.atoms, b.atoms, [](const Atom& x, const Atom& y) {
    return x.head == y.head && x.is_inverse == y.is_inverse;
  });
}

std::vector<Term> arguments_of(const Monomial& monomial) {
  std::vector<Term> all;
  for (const Atom& atom : monomial.atoms)
    all.insert(all.end(), atom.arguments.begin(), atom.arguments.end());
  return all;
}

bool mentions_any(Term term, const std::vector<Term>& symbols) {
  return std::ranges::any_of(symbols, [&](Term symbol) { return term.mentions(symbol); });
}

}  // namespace croq::verifier
