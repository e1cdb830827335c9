// A maximum is a set of members, each of which is one monomial. A minimum is minus a maximum.

#include <algorithm>
#include <cmath>

#include "verifier/value/reals.h"

namespace croq::verifier {
namespace {

/// Of one member, wherever it exists.
Interval values_of(Monomial member) {
  member.when = member.when.terms().truth(true);
  member.bound.clear();
  return interval_of({member});
}

bool is_constant(const Monomial& member) { return values_of(member).low == values_of(member).high; }

}  // namespace

// A member has the weight 1. An integer is an atom, so that zero is a member like any other.
Series Reals::member(const Series& value) {
  Series members;
  by_cases({value}, [&](std::vector<Series> operands) -> Series {
    if (is_minus_infinity(operands[0])) return {};
    const Series whole = as_one_factor(finite(operands[0]));
    Monomial one = whole.empty() ? Monomial() : whole[0];
    if (const Term integer = term_of(terms_, whole); !integer.empty()) {
      one = series_of(terms_, atoms_.plain(Head::Kind::Integer, {integer}))[0];
    } else if (!one.weight.is_literal()) {
      const Term weight = std::exchange(one.weight, terms_.literal(1));
      one = product({one}, series_of(terms_, atoms_.plain(Head::Kind::Integer, {weight})))[0];
    }
    one.coefficient = number_of(one);
    one.weight = terms_.literal(1);
    one.when = scope_.known();
    members.push_back(std::move(one));
    return {};
  });
  for (Monomial& one : members) one.when = assuming(scope_.known(), one.when);
  return members;
}

bool Reals::has_member(const Series& members) {
  std::vector<Term> ways;
  ways.reserve(members.size());
  for (const Monomial& one : members) {
    Substitution first;
    for (const Term symbol : one.bound) first.bind(symbol, terms_.literal(0));
    ways.push_back(first(one.when));
  }
  return scope_.rules_out(!any_of(terms_, ways));
}

Series Reals::largest(Series members) {
  for (Monomial& one : members) {
    std::vector<Term> parts = arguments_of(one);
    parts.push_back(one.when);
    std::erase_if(one.bound, [&](Term symbol) {
      return std::ranges::none_of(parts, [&](Term part) { return part.mentions(symbol); });
    });
  }
  // A search for the largest magnitude may start from zero.
  for (size_t nth = members.size(); nth-- > 0;) {
    Series above;
    for (size_t other = 0; other < members.size(); ++other) {
      if (other != nth && values_of(members[other]).low >= values_of(members[nth]).high)
        above.push_back(members[other]);
    }
    if (!above.empty() && has_member(above)) members.erase(members.begin() + nth);
  }
  if (has_sums(members)) {
    const bool exists = has_member(members);
    const Atom atom = atoms_.compound(Head::Kind::Largest, "", {std::move(members)});
    if (!exists) doubt(atom);
    return series_of(terms_, atom);
  }
  return largest_of_few(std::move(members), 0);
}

Series Reals::largest_of_few(Series members, int depth) {
  const auto open =
      std::ranges::find_if(members, [](const Monomial& one) { return !one.when.is_true(); });
  if (open != members.end()) {
    const Term test = open->when;
    const std::optional<bool> decided = scope_.decide(test);
    if (!decided && depth == kMaxCaseDepth)
      throw NotFollowed(location, "a maximum of so many choices");
    Series result;
    for (const bool holds : {true, false}) {
      if (decided && *decided != holds) continue;
      const Term fact = holds ? test : !test;
      Series rest = members;
      for (Monomial& one : rest)
        one.when = one.when == test ? terms_.truth(holds) : assuming(fact, one.when);
      std::erase_if(rest, [](const Monomial& one) { return one.when.is_false(); });
      const Scope::Assumption here(scope_, fact);
      add_to(result, guarded(largest_of_few(std::move(rest), depth + (decided ? 0 : 1)),
                             decided ? terms_.truth(true) : fact));
    }
    return result;
  }
  if (members.empty()) return number(-INFINITY);
  Series distinct;
  Term most;
  for (const Monomial& one : members) {
    const bool is_integer = one.atoms.size() == 1 && one.coefficient == 1 &&
                            !one.atoms[0].is_inverse &&
                            one.atoms[0].head->kind == Head::Kind::Integer;
    const auto is_same = [&](const Monomial& other) {
      return other.atoms == one.atoms && are_close(other.coefficient, one.coefficient);
    };
    if (is_integer) {
      most = most.empty() ? one.atoms[0].arguments[0] : max(most, one.atoms[0].arguments[0]);
    } else if (std::ranges::none_of(distinct, is_same)) {
      distinct.push_back(one);
    }
  }
  if (distinct.empty()) return series_of(most);
  if (!most.empty()) distinct.push_back(member(series_of(most))[0]);
  if (distinct.size() == 1) return distinct;
  for (const size_t nth : {0, 1}) {
    if (std::optional<Series> clamp =
            distinct.size() == 2 ? as_clamp(distinct[nth], distinct[1 - nth]) : std::nullopt)
      return *clamp;
  }
  return series_of(terms_, atoms_.compound(Head::Kind::Largest, "", {std::move(distinct)}));
}

/// `max(low, min(x, high))` is written as `min(high, max(x, low))`.
std::optional<Series> Reals::as_clamp(const Monomial& low, const Monomial& other) {
  const Head* head =
      other.atoms.size() == 1 && !other.atoms[0].is_inverse ? other.atoms[0].head : nullptr;
  if (!is_constant(low) || other.coefficient != -1 || head == nullptr ||
      head->kind != Head::Kind::Largest || head->has_sums || head->operands[0].size() != 2)
    return std::nullopt;
  Series inner =
      substituted(head->operands[0], Substitution(head->parameters, other.atoms[0].arguments));
  if (is_constant(inner[0])) std::swap(inner[0], inner[1]);
  if (inner[0].coefficient > 0 || !is_constant(inner[1]) ||
      -values_of(inner[1]).low < values_of(low).low)
    return std::nullopt;
  Series both = member(negated(largest({negated({inner[0]})[0], low})));
  both.push_back(inner[1]);
  return negated(series_of(terms_, atoms_.compound(Head::Kind::Largest, "", {std::move(both)})));
}

}  // namespace croq::verifier
