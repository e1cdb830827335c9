#include "verifier/logic/summation.h"

#include "verifier/logic/rewrite.h"

namespace croq::verifier {
namespace {

/// The indices in `[begin, end)` for which `(index + shift) % period == 0`, if `applies`.
class IndexSet {
 public:
  IndexSet(Term index, Term count)
      : index_(index),
        begin_(index.terms().literal(0)),
        end_(count),
        applies_(index.terms().truth(true)) {}

  /// False if the set cannot express the condition.
  bool restrict_to(Term condition) {
    if (!condition.mentions(index_)) {
      applies_ = applies_ && condition;
      return true;
    }
    if (condition.is(Kind::AtMostZero)) return bound(condition[0]);
    if (condition.is(Kind::IsZero)) {
      return (bound(condition[0]) && bound(-condition[0])) || fix_remainder(condition[0]);
    }
    if (!condition.is(Kind::Not)) return false;
    const Term denied = condition[0];
    if (denied.is(Kind::AtMostZero)) return bound(-denied[0] + 1);
    return denied.is(Kind::IsZero) && denied[0]->range.low == 0 && bound(-denied[0] + 1);
  }

  Term size() const {
    const Term end = begin_.is_literal(0) ? max(end_, 0) : max(end_, begin_);
    const auto below = [&](Term limit) {
      return period_ == 1 ? limit : (limit + shift_ + (period_ - 1)) / period_;
    };
    return choose(applies_, below(end) - below(begin_), index_.terms().literal(0));
  }

 private:
  bool bound(Term at_most_zero) {
    const auto line = line_in(index_, at_most_zero);
    if (!line) return false;
    const Range slope = line->slope->range;
    if (slope.low > 0) end_ = min(end_, -line->rest / line->slope + 1);
    if (slope.high < 0) begin_ = max(begin_, -(-line->rest / -line->slope));
    return slope.low > 0 || slope.high < 0;
  }

  bool fix_remainder(Term zero) {
    if (period_ != 1) return false;
    for (const auto& [atom, coefficient] : Polynomial(zero).monomials) {
      if (!atom.is(Kind::Mod) || !atom[1].is_literal() || magnitude(coefficient) != 1) continue;
      const Term wanted = atom - zero * coefficient;
      const auto line = line_in(index_, atom[0]);
      if (!line || !line->slope.is_literal(1) || wanted.mentions(index_)) continue;
      period_ = atom[1]->constant;
      shift_ = line->rest - wanted;
      applies_ = applies_ && within(wanted, {0, period_ - 1});
      return true;
    }
    return false;
  }

  Term index_;
  Term begin_;
  Term end_;
  Term applies_;
  Wide period_ = 1;
  Term shift_;
};

/// How many indices below `count` satisfy the condition, or empty.
Term count_where(Term index, Term count, Term condition) {
  IndexSet set(index, count);
  std::vector<Term> others;
  Term excluded;
  for (const Term part : conjuncts_of(condition)) {
    if (set.restrict_to(part)) {
      others.push_back(part);
    } else if (part.is(Kind::Not) && excluded.empty()) {
      excluded = part[0];
    } else {
      return {};
    }
  }
  if (excluded.empty()) return set.size();
  others.push_back(excluded);
  const Term left_out = count_where(index, count, all_of(index.terms(), others));
  return left_out.empty() ? Term() : set.size() - left_out;
}

/// The sum over the indices that satisfy `condition`, or empty.
Term closed_form(Term index, Term count, Term condition, Term summand) {
  Terms& terms = index.terms();
  const Polynomial polynomial(summand);
  Term steady = terms.literal(polynomial.constant);
  Term total = terms.literal(0);
  for (const auto& [monomial, coefficient] : polynomial.monomials) {
    Term scale = terms.literal(coefficient);
    Term varying;
    for (const Term factor : factors_of(monomial)) {
      if (!factor.mentions(index)) {
        scale = scale * factor;
      } else if (varying.empty() && factor.is(Kind::Choice)) {
        varying = factor;
      } else {
        return {};
      }
    }
    if (varying.empty()) {
      steady = steady + scale;
      continue;
    }
    const Term base = closed_form(index, count, condition, varying[2]);
    const Term extra = closed_form(index, count, condition && varying[0], varying[1] - varying[2]);
    if (base.empty() || extra.empty()) return {};
    total = total + scale * (base + extra);
  }
  if (steady.is_literal(0)) return total;
  const Term times = count_where(index, count, condition);
  return times.empty() ? Term() : total + steady * times;
}

/// `each * count`, as a choice and not a product if `each` is one of two literals.
Term repeated(Term each, Term count) {
  const Polynomial sum(each);
  if (sum.monomials.size() != 1) return each * count;
  const auto [atom, coefficient] = *sum.monomials.begin();
  if (!atom.is(Kind::Choice) || atom != indicator(atom[0])) return each * count;
  return choose(atom[0], count * (sum.constant + coefficient), count * sum.constant);
}

Term opaque_sum(Term index, Term count, Term summand) {
  Terms& terms = index.terms();
  std::vector<Term> arguments;
  Substitution abstraction;
  for (const Term symbol : summand->symbols) {
    if (symbol == index || symbol->sort == Sort::Shape) continue;
    abstraction.bind(symbol, terms.parameter(arguments.size()));
    arguments.push_back(symbol);
  }
  abstraction.bind(index, terms.parameter(arguments.size()));
  arguments.push_back(count);
  const Function& sum = terms.prefix_sum(abstraction(summand), arguments.size(), summand->range);
  return terms.call(sum, std::move(arguments));
}

}  // namespace

std::optional<Line> line_in(Term index, Term value) {
  Polynomial slope;
  for (const auto& [monomial, coefficient] : Polynomial(value).monomials) {
    std::vector<Term> factors = factors_of(monomial);
    if (std::erase(factors, index) == 1) slope.add(product_of(index.terms(), factors), coefficient);
  }
  Line line{.slope = slope.build(index.terms())};
  line.rest = value - line.slope * index;
  if (line.slope.mentions(index) || line.rest.mentions(index)) return std::nullopt;
  return line;
}

Term sum_over(Term index, Term count, Term summand) {
  if (!summand.mentions(index)) return repeated(summand, count);
  const Term closed = closed_form(index, count, index.terms().truth(true), summand);
  if (!closed.empty() || summand->range.low < 0) return closed;
  return opaque_sum(index, count, summand);
}

}  // namespace croq::verifier
