#include "verifier/proof/invert.h"

#include <algorithm>
#include <span>
#include <utility>

#include "verifier/logic/quotients.h"

namespace croq::verifier {
namespace {

constexpr int kMaxNesting = 6;

struct Digit {
  Term atom;
  Term weight;
};

/// The part of a constant that is below this digit, if the lower ones never carry it over.
Wide room_for(Wide constant, const Digit& digit, std::span<const Digit> lower) {
  if (constant <= 0 || !digit.weight.is_literal() || lower.empty()) return 0;
  const Wide part = constant % digit.weight->constant;
  Range span{part, part};
  for (const Digit& other : lower) span = span + other.weight->range * other.atom->range;
  const bool starts_at_zero =
      std::ranges::all_of(lower, [](const Digit& other) { return other.atom->range.low == 0; });
  return starts_at_zero && span.high < digit.weight->constant ? part : 0;
}

class Inverter {
 public:
  Inverter(const TermMap<Term>& defaults, Term known) : defaults_(defaults) {
    for (const Term fact : conjuncts_of(known)) {
      if (!fact.is(Kind::Not) || !fact[0].is(Kind::AtMostZero)) continue;
      const Polynomial positive(fact[0][0]);
      if (positive.monomials.size() == 1)
        lowest_[positive.monomials.begin()->first] = 1 - positive.constant;
    }
    for (const auto& [unknown, value] : defaults) by_default_.bind(unknown, value);
  }

  Substitution solve(std::vector<Equation> equations) {
    for (int round = 0; round < kMaxNesting && !equations.empty(); ++round) {
      for (const Equation& equation : equations) read(equation);
      equations = recombine();
    }
    for (const auto& [unknown, value] : defaults_) {
      if (!solved_.binds(unknown)) solved_.bind(unknown, value);
    }
    return solved_;
  }

 private:
  bool is_open(Term term) const {
    return std::any_of(term->symbols.begin(), term->symbols.end(),
                       [&](Term symbol) { return defaults_.contains(symbol); });
  }

  /// Takes what is known out of `rest`. Empty if the pattern multiplies two unknowns.
  std::vector<Digit> digits_of(Term pattern, Term& rest) const {
    Terms& terms = pattern.terms();
    const Polynomial sum(pattern);
    rest = rest - sum.constant;
    TermMap<Term> weights;
    for (const auto& [monomial, coefficient] : sum.monomials) {
      Term weight = terms.literal(coefficient);
      Term atom;
      for (const Term factor : factors_of(monomial)) {
        if (const auto known = atoms_.find(factor); known != atoms_.end()) {
          weight = weight * known->second;
        } else if (!is_open(factor)) {
          weight = weight * factor;
        } else if (factor->range.is_point()) {
          weight = weight * factor->range.low;
        } else if (atom.empty()) {
          atom = factor;
        } else {
          return {};
        }
      }
      if (atom.empty()) {
        rest = rest - weight;
      } else if (const auto [entry, is_new] = weights.emplace(atom, weight); !is_new) {
        entry->second = entry->second + weight;
      }
    }
    std::vector<Digit> digits;
    for (const auto& [atom, weight] : weights) digits.push_back({atom, weight});
    return digits;
  }

  void read(const Equation& equation) {
    Term rest = equation.value;
    const Term pattern = solved_(equation.pattern);
    std::vector<Digit> digits = digits_of(pattern, rest);
    const auto falls = [](const Digit& digit) { return digit.weight->range.high <= 0; };
    const bool is_negated = std::all_of(digits.begin(), digits.end(), falls);
    if (is_negated) {
      rest = -rest;
      for (Digit& digit : digits) digit.weight = -digit.weight;
    }
    const auto size = [&](const Digit& digit) {
      const Range range = (falls(digit) ? -digit.weight : digit.weight)->range;
      return std::pair(range.high, std::max<Wide>(range.low, 1));
    };
    std::stable_sort(digits.begin(), digits.end(),
                     [&](const Digit& a, const Digit& b) { return size(a) > size(b); });
    // Each digit counts up from its lowest value, or down from its highest.
    const auto origin = [&](const Digit& digit) {
      if (!falls(digit) && lowest_.contains(digit.atom)) return lowest_.at(digit.atom);
      const Wide end = falls(digit) ? digit.atom->range.high : digit.atom->range.low;
      return magnitude(end) < kUnbounded ? end : 0;
    };
    for (const Digit& digit : digits) rest = rest - digit.weight * origin(digit);
    // The pattern's constant belongs to the lower digits as far as they have room for it.
    Wide constant =
        std::ranges::any_of(digits, falls) || is_negated ? 0 : Polynomial(pattern).constant;
    for (size_t nth = 0; nth < digits.size(); ++nth) {
      const Digit& digit = digits[nth];
      const Wide sign = falls(digit) ? -1 : 1;
      const Wide kept = room_for(constant, digit, std::span(digits).subspan(nth + 1));
      const Term value = (rest + kept) / (digit.weight * sign) * sign + origin(digit);
      rest = (rest + kept) % (digit.weight * sign) - kept;
      constant = kept;
      if (digit.atom.is(Kind::Symbol)) {
        solved_.bind(digit.atom, value);
      } else {
        atoms_[digit.atom] = value;
      }
    }
  }

  /// What `e / a % b` or the like is a digit of, and its weight there. Empty if it is none.
  Digit place_of(Term atom) const {
    const Term one = atom.terms().literal(1);
    if (!atom.is(Kind::Mod) && !atom.is(Kind::Div)) return {};
    if (atom.is(Kind::Mod) && (!atom[0].is(Kind::Div) || atoms_.contains(atom[0] / atom[1])) &&
        !(atom[0].is(Kind::Div) && atom[0][1].is_literal() && atom[1].is_literal()))
      return {atom[0], one};
    const Term quotient = atom.is(Kind::Mod) ? atom[0] : atom;
    // A band of tiles may be as high as its number says.
    const Term weight = rewrite(solved_(quotient[1]), [&](Term part) {
      return atoms_.contains(part) ? atoms_.at(part) : Term();
    });
    return is_open(weight) ? Digit() : Digit{quotient[0], weight};
  }

  bool starts_at_zero(Term whole) const {
    return std::ranges::all_of(whole->symbols, [&](Term symbol) {
      return !defaults_.contains(symbol) || defaults_.at(symbol).is_literal(0);
    });
  }

  /// Turns the values of digits into an equation for each number that they are of. One that is part
  /// of another such number waits for the digits that this will give.
  std::vector<Equation> recombine() {
    TermMap<Digit> places;
    for (const auto& [atom, value] : atoms_) {
      if (const Digit place = place_of(atom); !place.atom.empty()) places[atom] = place;
    }
    const auto must_wait = [&](Term whole) {
      return std::ranges::any_of(places, [&](const auto& other) {
        bool found = false;
        if (other.second.atom != whole)
          visit(other.second.atom, [&](Term part) { found |= part == whole; });
        return found;
      });
    };
    TermMap<Term> wholes;
    TermMap<Term> waiting;
    for (const auto& [atom, place] : places) {
      const Term value = atoms_.at(atom);
      if (must_wait(place.atom)) {
        waiting[atom] = value;
        continue;
      }
      Term& sum = wholes.try_emplace(place.atom, by_default_(place.atom)).first->second;
      const Term own = atom.is(Kind::Div) ? atom[1] : place.weight;
      sum = sum + place.weight * value - by_default_(own * atom);
    }
    atoms_ = std::move(waiting);
    std::vector<Equation> equations;
    for (auto& [whole, value] : wholes) {
      // A rotation such as `(k + start) % steps` is undone by counting on from the start.
      const auto is_its = [&, own = whole](const auto& entry) { return entry.second.atom == own; };
      const Term only = std::ranges::count_if(places, is_its) == 1
                            ? std::ranges::find_if(places, is_its)->first
                            : Term();
      if (!only.empty() && only.is(Kind::Mod) && only[0] == whole && starts_at_zero(whole) &&
          !is_open(only[1]))
        value = by_default_(whole) + (value - by_default_(whole)) % only[1];
      equations.push_back({whole, rejoined(value)});
    }
    return equations;
  }

  const TermMap<Term>& defaults_;
  Substitution by_default_;
  Substitution solved_;
  TermMap<Term> atoms_;
  TermMap<Wide> lowest_;
};

}  // namespace

Substitution invert(std::vector<Equation> equations, const TermMap<Term>& defaults, Term known) {
  return Inverter(defaults, known).solve(std::move(equations));
}

}  // namespace croq::verifier
