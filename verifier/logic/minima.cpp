#include "verifier/logic/minima.h"

#include <algorithm>

#include "verifier/logic/rewrite.h"

namespace croq::verifier {
namespace {

bool is_minimum(Term term) { return term.is(Kind::Min); }

bool multiplies_a_minimum(Term term) {
  return term.is(Kind::Product) && std::ranges::any_of(term->operands, is_minimum);
}

bool is_comparison(Term formula) {
  return !(formula.is(Kind::Not) ? formula[0] : formula).is(Kind::And);
}

class Settler {
 public:
  explicit Settler(const std::function<bool(Term)>& is_impossible)
      : is_impossible_(is_impossible) {}

  Term settle(Term term) {
    return rewrite(term, [&](Term part) {
      if (part.is(Kind::And)) return settle_conjunction(part);
      return is_minimum(part) ? lesser(settle(part[0]), settle(part[1])) : Term();
    });
  }

 private:
  /// Only conjuncts with no minimum are leant on, since those stay as they are.
  Term settle_conjunction(Term conjunction) {
    const size_t outer = known_.size();
    std::vector<Term> parts = conjunction->operands;
    for (const Term part : parts) {
      if (is_comparison(part) && !contains(part, is_minimum)) known_.push_back(part);
    }
    for (Term& part : parts) {
      if (contains(part, is_minimum)) part = settle(part);
    }
    known_.resize(outer);
    return all_of(conjunction.terms(), parts);
  }

  Term lesser(Term a, Term b) const {
    const Term both = min(a, b);
    if (!is_minimum(both)) return both;
    Term relevant = both.terms().truth(true);
    for (const Term fact : known_) {
      if (std::ranges::includes(both->symbols, fact->symbols, Older())) relevant = relevant && fact;
    }
    if (is_impossible_(relevant && a > b)) return a;
    return is_impossible_(relevant && b > a) ? b : both;
  }

  const std::function<bool(Term)>& is_impossible_;
  std::vector<Term> known_;
};

}  // namespace

Term settle_minima(Term formula, const std::function<bool(Term)>& is_impossible) {
  return contains(formula, multiplies_a_minimum) ? Settler(is_impossible).settle(formula) : formula;
}

}  // namespace croq::verifier
