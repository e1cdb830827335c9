#include "verifier/value/scope.h"

#include <algorithm>

#include "verifier/logic/equations.h"
#include "verifier/logic/ladders.h"
#include "verifier/logic/quotients.h"

namespace croq::verifier {
namespace {

/// For one element of an output. A norm takes about a tenth of them.
constexpr size_t kMaxQueries = 800;
constexpr int kMaxSplitMinima = 2;

/// The innermost one, such as the height of a band of tiles. Empty if there is none.
Term minimum_in_product(Term formula) {
  Term found;
  visit(formula, [&](Term product) {
    if (!product.is(Kind::Product)) return;
    visit(product, [&](Term part) { found = found.empty() && part.is(Kind::Min) ? part : found; });
  });
  return found;
}

/// The formula where `least` is its operand `side`. A sum such as the rows that are left gets a
/// symbol, in terms of which one of its parts is then written, so that their products cancel.
Term where_least_is(Term formula, Term least, size_t side) {
  const Term sum = least[side];
  const Term applies = sum <= least[1 - side];
  const Polynomial parts(sum);
  const auto whole = std::ranges::find_if(parts.monomials, [](const auto& part) {
    return magnitude(part.second) == 1 && !part.first.is(Kind::Product) &&
           part.first.depends_only_on_shape();
  });
  if (parts.monomials.size() < 2 || whole == parts.monomials.end())
    return applies && rewrite(formula, [&](Term part) { return part == least ? sum : Term(); });
  const Term left = sum.terms().symbol("left", Sort::Other, least->range);
  const Term by_left = whole->first + (left - sum) * whole->second;
  return applies && equal(left, sum) && rewrite(formula, [&](Term part) {
           return part == least ? left : part == whole->first ? by_left : Term();
         });
}

/// For each side of the minima that are factors. False if there is none.
bool is_refuted_by_cases(const Oracle& oracle, Term formula, int depth = kMaxSplitMinima) {
  const Term least = depth > 0 ? minimum_in_product(formula) : Term();
  const auto is_refuted = [&](size_t side) {
    const Term there = where_least_is(formula, least, side);
    return is_refuted_by_cases(oracle, there, depth - 1) || oracle.refutes(there, "value");
  };
  return !least.empty() && is_refuted(0) && is_refuted(1);
}

}  // namespace

Scope::Assumption::Assumption(Scope& scope, Term fact) : scope_(scope), before_(scope.known_) {
  scope.known_ = before_ && fact;
}

Answer Scope::ask(Term formula, Effort effort) {
  oracle_.throw_if_cancelled();
  const Term whole = known_ && assuming(known_, rejoined(formula));
  if (whole.is_false()) return Answer::Impossible;
  if (asked_.insert(whole).second && asked_.size() > kMaxQueries) throw TooComplex();
  const Term open = without_equations(whole);
  // Ladders do better with the minimum whole.
  if (effort == Effort::Full && !has_ladders(open) && is_refuted_by_cases(oracle_, open))
    return Answer::Impossible;
  return oracle_.solve(open, "value", effort).answer;
}

bool Scope::rules_out(Term formula) { return ask(formula, Effort::Refute) == Answer::Impossible; }

Term Scope::simplified(Term term) {
  return rewrite(term, [&](Term part) {
    const std::optional<bool> holds =
        part.is(Kind::Choice) ? decide(simplified(part[0])) : std::nullopt;
    return holds ? simplified(part[*holds ? 1 : 2]) : Term();
  });
}

Term Scope::without_quotients(Term term) {
  const auto is_hard = [](Term part) {
    return (part.is(Kind::Div) || part.is(Kind::Mod)) && !part[1].is_literal();
  };
  std::set<Term, Older> needed;
  while (true) {
    Term small;
    visit(term, [&](Term part) {
      if (small.empty() && is_hard(part) && needed.insert(part).second &&
          rules_out(part[0] < 0 || part[0] >= part[1]))
        small = part;
    });
    if (small.empty()) return term;
    term = rejoined(rewrite(term, [&](Term part) {
      if (!is_hard(part) || part[0] != small[0] || part[1] != small[1]) return Term();
      return part.is(Kind::Mod) ? part[0] : terms_.literal(0);
    }));
  }
}

std::optional<bool> Scope::decide(Term formula) {
  const Term open = assuming(known_, rejoined(formula));
  if (open.is_true() || open.is_false()) return open.is_true();
  if (rules_out(!open)) return true;
  return rules_out(open) ? std::optional(false) : std::nullopt;
}

bool Scope::refutes(Term violation) {
  const Answer answer = ask(violation, Effort::Full);
  const Term whole = known_ && assuming(known_, rejoined(violation));
  if (answer == Answer::Possible && std::ranges::count(suspects, whole) == 0)
    suspects.push_back(whole);
  return answer == Answer::Impossible;
}

void Scope::give_up(Location location, const std::string& what) {
  if (ask(terms_.truth(true), Effort::Full) != Answer::Impossible)
    throw NotFollowed(location, what);
}

Term Scope::new_bound(Term count) {
  const Wide most = count->range.high;
  const Range range{0, most >= kUnbounded ? most : std::max<Wide>(most - 1, 0)};
  return bound_.emplace_back(terms_.symbol("term", Sort::Other, range));
}

std::vector<Term> Scope::bound_in(const std::vector<Term>& terms) const {
  std::vector<Term> found;
  for (const Term term : terms) {
    std::ranges::copy_if(term->symbols, std::back_inserter(found), [&](Term symbol) {
      return std::ranges::binary_search(bound_, symbol, Older());
    });
  }
  std::ranges::sort(found, Older());
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

}  // namespace croq::verifier
