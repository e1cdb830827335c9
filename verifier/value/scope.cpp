#include "verifier/value/scope.h"

#include <algorithm>

namespace croq::verifier {

Scope::Assumption::Assumption(Scope& scope, Term fact) : scope_(scope), before_(scope.known_) {
  scope.known_ = before_ && fact;
}

bool Scope::rules_out(Term formula) const {
  oracle_.throw_if_cancelled();
  const Term open = assuming(known_, formula);
  return open.is_false() ||
         oracle_.solve(known_ && open, "value", Effort::Refute).answer == Answer::Impossible;
}

std::optional<bool> Scope::decide(Term formula) const {
  const Term open = assuming(known_, formula);
  if (open.is_true() || open.is_false()) return open.is_true();
  if (rules_out(!open)) return true;
  return rules_out(open) ? std::optional(false) : std::nullopt;
}

bool Scope::refutes(Term violation) {
  oracle_.throw_if_cancelled();
  const Term whole = known_ && assuming(known_, violation);
  const Answer answer = oracle_.solve(whole, "value").answer;
  if (answer != Answer::Impossible && std::ranges::count(suspects, whole) == 0)
    suspects.push_back(whole);
  return answer == Answer::Impossible;
}

void Scope::give_up(Location location, const std::string& what) const {
  if (!oracle_.refutes(known_, "value")) throw NotFollowed(location, what);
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
