#include "verifier/value/unify.h"

#include <algorithm>

namespace croq::verifier {
namespace {

constexpr int kMaxChoices = 3;

Substitution unify_plainly(const std::vector<Equation>& equations, const TermMap<Term>& defaults,
                           Term known) {
  const auto unknowns_in = [&](Term term) {
    return std::ranges::count_if(term->symbols, [&](Term one) { return defaults.contains(one); });
  };
  std::vector<Equation> pending = equations;
  std::vector<Equation> open;
  for (size_t nth = 0; nth < pending.size(); ++nth) {
    const Equation equation = pending[nth];
    const std::vector<Term> others = calls_in(equation.value);
    bool is_split = false;
    for (const Term call : calls_in(equation.pattern)) {
      const auto other = std::ranges::find(others.rbegin(), others.rend(), call->function,
                                           [](Term one) { return one->function; });
      if (unknowns_in(call) == 0 || other == others.rend()) continue;
      is_split = true;
      for (size_t at = 0; at < call->operands.size(); ++at)
        pending.push_back({call[at], (*other)[at]});
    }
    if (!is_split && unknowns_in(without_calls(equation.pattern)) > 0) open.push_back(equation);
  }
  std::ranges::stable_sort(open, {}, [&](const Equation& one) { return unknowns_in(one.pattern); });
  for (const Term fact : conjuncts_of(known)) {
    if (fact.is(Kind::IsZero) && !fact->has_calls)
      open.push_back({fact[0], fact.terms().literal(0)});
  }
  return invert(std::move(open), defaults, known);
}

/// The condition of a choice between two patterns, such as the direction in which a row is taken.
Term open_choice(const std::vector<Equation>& equations, const TermMap<Term>& defaults) {
  const auto is_open = [&](Term term) {
    return std::ranges::any_of(term->symbols, [&](Term one) { return defaults.contains(one); });
  };
  for (const Equation& equation : equations) {
    for (const auto& [monomial, coefficient] : Polynomial(equation.pattern).monomials) {
      for (const Term factor : factors_of(monomial)) {
        if (factor.is(Kind::Choice) && is_open(factor)) return factor[0];
      }
    }
  }
  return {};
}

/// A minimum with a constant, such as where a block's run of steps is cut off at a tile's start.
Term open_clamp(const std::vector<Equation>& equations, const TermMap<Term>& defaults) {
  for (const Equation& equation : equations) {
    for (const auto& [monomial, coefficient] : Polynomial(equation.pattern).monomials) {
      if (monomial.is(Kind::Min) && monomial[0].is_literal() &&
          std::ranges::any_of(monomial->symbols, [&](Term one) { return defaults.contains(one); }))
        return monomial;
    }
  }
  return {};
}

/// The clamp does not change which run it is, only the place in it.
Substitution unify_past_clamp(const std::vector<Equation>& equations, const TermMap<Term>& defaults,
                              Term known) {
  const Term clamp = open_clamp(equations, defaults);
  if (clamp.empty() || !contains(clamp, [](Term part) { return part.is(Kind::Product); }))
    return unify_plainly(equations, defaults, known);
  std::vector<Equation> simpler = equations;
  for (Equation& equation : simpler) {
    equation.pattern =
        rewrite(equation.pattern, [&](Term part) { return part == clamp ? clamp[1] : Term(); });
  }
  const Substitution first = unify_plainly(simpler, defaults, known);
  Substitution run;
  TermMap<Term> rest = defaults;
  for (const Term symbol : clamp->symbols) {
    if (rest.erase(symbol) > 0) run.bind(symbol, first(symbol));
  }
  simpler = equations;
  for (Equation& equation : simpler) equation.pattern = run(equation.pattern);
  Substitution all = unify_plainly(simpler, rest, run(known));
  for (const auto& [symbol, value] : run.values()) all.bind(symbol, value);
  return all;
}

Substitution unify_by_cases(const std::vector<Equation>& equations, const TermMap<Term>& defaults,
                            Term known, int depth) {
  const Term test = depth < kMaxChoices ? open_choice(equations, defaults) : Term();
  if (test.empty()) return unify_past_clamp(equations, defaults, known);
  const auto given = [&](bool holds) {
    std::vector<Equation> simpler = equations;
    for (Equation& equation : simpler) {
      equation.pattern = rewrite(equation.pattern, [&](Term part) {
        return part == test ? test.terms().truth(holds) : Term();
      });
    }
    return unify_by_cases(simpler, defaults, known, depth + 1);
  };
  const Substitution first = given(true);
  const Substitution second = given(false);
  const Term is_first = first.in_range(test.terms()) && first(test);
  Substitution either;
  for (const auto& [unknown, value] : first.values())
    either.bind(unknown, choose(is_first, value, second(unknown)));
  return either;
}

}  // namespace

std::vector<Term> calls_in(Term term) {
  std::vector<Term> calls;
  if (!term->has_calls) return calls;
  visit(term, [&](Term part) {
    if (part.is(Kind::Call) && part->function->summand.empty()) calls.push_back(part);
  });
  return calls;
}

Term without_calls(Term term) {
  return rewrite(term, [](Term part) {
    return part.is(Kind::Call) ? part.terms().literal(0) : part->has_calls ? Term() : part;
  });
}

TermMap<Term> zeros_for(const std::vector<Term>& unknowns) {
  TermMap<Term> zeros;
  for (const Term unknown : unknowns) zeros[unknown] = unknown.terms().literal(0);
  return zeros;
}

Substitution unify(const std::vector<Equation>& equations, const TermMap<Term>& defaults,
                   Term known) {
  return unify_by_cases(equations, defaults, known, 0);
}

}  // namespace croq::verifier
