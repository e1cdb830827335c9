#include "verifier/logic/rewrite.h"

#include <algorithm>
#include <unordered_set>

namespace croq::verifier {
namespace {

Term rebuild(Term term, std::vector<Term> operands) {
  if (operands == term->operands) return term;
  Terms& terms = term.terms();
  switch (term->kind) {
    case Kind::Linear: {
      Polynomial sum;
      sum.constant = term->constant;
      for (size_t nth = 0; nth < operands.size(); ++nth) {
        sum.add(operands[nth], term->coefficients[nth]);
      }
      return sum.build(terms);
    }
    case Kind::Product: {
      Term product = operands[0];
      for (size_t nth = 1; nth < operands.size(); ++nth) product = product * operands[nth];
      return product;
    }
    case Kind::Symbol: return term;
    case Kind::Div: return operands[0] / operands[1];
    case Kind::Mod: return operands[0] % operands[1];
    case Kind::Min: return min(operands[0], operands[1]);
    case Kind::Choice: return choose(operands[0], operands[1], operands[2]);
    case Kind::Call: return terms.call(*term->function, std::move(operands));
    case Kind::AtMostZero: return operands[0] <= 0;
    case Kind::IsZero: return equal(operands[0], 0);
    case Kind::And: return all_of(terms, operands);
    case Kind::Not: return !operands[0];
  }
  return term;
}

template <typename Replacement>
Term rewrite(Term term, const Replacement& replacement, std::unordered_map<uint32_t, Term>& done) {
  if (const auto known = done.find(term->id); known != done.end()) return known->second;
  Term result = replacement(term);
  if (result.empty()) {
    std::vector<Term> operands;
    operands.reserve(term->operands.size());
    for (const Term operand : term->operands) {
      operands.push_back(rewrite(operand, replacement, done));
    }
    result = rebuild(term, std::move(operands));
  }
  done.emplace(term->id, result);
  return result;
}

class Evaluator {
 public:
  explicit Evaluator(const Valuation& valuation) : valuation_(valuation) {}

  Wide value(Term term) {
    if (term.is_literal()) return term->constant;
    if (const auto known = done_.find(term->id); known != done_.end()) return known->second;
    Wide result = compute(term);
    if (magnitude(result) >= kUnbounded) result = give_up();
    done_.emplace(term->id, result);
    return result;
  }

  bool failed = false;

 private:
  /// 1 is safe to go on with, even as a divisor.
  Wide give_up() {
    failed = true;
    return 1;
  }

  Wide times(Wide a, Wide b) {
    const Wide product = saturating_product(a, b);
    return magnitude(product) < kUnbounded ? product : give_up();
  }

  Wide compute(Term term) {
    Wide result = term.is(Kind::Linear) ? term->constant : 1;
    switch (term->kind) {
      case Kind::Linear:
        for (size_t nth = 0; nth < term->operands.size(); ++nth) {
          result += times(value(term[nth]), term->coefficients[nth]);
        }
        return result;
      case Kind::Product:
        for (const Term factor : term->operands) result = times(result, value(factor));
        return result;
      case Kind::Symbol:
      case Kind::Call: {
        const auto given = valuation_.find(term);
        return given == valuation_.end() ? give_up() : given->second;
      }
      case Kind::Div: return floor_div(value(term[0]), std::max<Wide>(value(term[1]), 1));
      case Kind::Mod: return floor_mod(value(term[0]), std::max<Wide>(value(term[1]), 1));
      case Kind::Min: return std::min(value(term[0]), value(term[1]));
      case Kind::Choice: return value(term[value(term[0]) != 0 ? 1 : 2]);
      case Kind::AtMostZero: return value(term[0]) <= 0 ? 1 : 0;
      case Kind::IsZero: return value(term[0]) == 0 ? 1 : 0;
      case Kind::And:
        for (const Term part : term->operands) {
          if (value(part) == 0) return 0;
        }
        return 1;
      case Kind::Not: return 1 - value(term[0]);
    }
    return result;
  }

  const Valuation& valuation_;
  std::unordered_map<uint32_t, Wide> done_;
};

void visit(Term term, const std::function<void(Term)>& visitor,
           std::unordered_set<uint32_t>& seen) {
  if (!seen.insert(term->id).second) return;
  for (const Term operand : term->operands) visit(operand, visitor, seen);
  visitor(term);
}

}  // namespace

Substitution::Substitution(const std::vector<Term>& symbols, const std::vector<Term>& values) {
  for (size_t nth = 0; nth < symbols.size(); ++nth) bind(symbols[nth], values[nth]);
}

void Substitution::bind(Term symbol, Term value) {
  values_[symbol] = value;
  results_.clear();
}

Term Substitution::operator()(Term term) const {
  if (values_.empty()) return term;
  const auto replacement = [&](Term part) {
    const auto bound = [&](Term symbol) { return binds(symbol); };
    if (std::none_of(part->symbols.begin(), part->symbols.end(), bound)) return part;
    return part.is(Kind::Symbol) ? values_.at(part) : Term();
  };
  return rewrite(term, replacement, results_);
}

std::vector<Term> Substitution::operator()(const std::vector<Term>& list) const {
  std::vector<Term> results;
  results.reserve(list.size());
  for (const Term term : list) results.push_back((*this)(term));
  return results;
}

Substitution Substitution::then(const Substitution& outer) const {
  Substitution both;
  both.values_ = outer.values_;
  for (const auto& [symbol, value] : values_) both.values_[symbol] = outer(value);
  return both;
}

Term Substitution::in_range(Terms& terms) const {
  std::vector<Term> bounds;
  bounds.reserve(values_.size());
  for (const auto& [symbol, value] : values_) bounds.push_back(within(value, symbol->range));
  return all_of(terms, bounds);
}

Term rewrite(Term term, const std::function<Term(Term)>& replacement) {
  std::unordered_map<uint32_t, Term> done;
  return rewrite(term, replacement, done);
}

Term assuming(Term known, Term term) {
  if (term.is_literal() || known.is_true()) return term;
  Terms& terms = term.terms();
  std::unordered_map<uint32_t, Term> done;
  for (const Term fact : conjuncts_of(known)) {
    const bool denies = fact.is(Kind::Not);
    done.emplace((denies ? fact[0] : fact)->id, terms.truth(!denies));
  }
  return rewrite(term, [](Term) { return Term(); }, done);
}

void visit(Term term, const std::function<void(Term)>& visitor) {
  std::unordered_set<uint32_t> seen;
  visit(term, visitor, seen);
}

bool contains(Term term, bool (*test)(Term)) {
  bool found = false;
  visit(term, [&](Term part) { found = found || test(part); });
  return found;
}

std::optional<Wide> evaluate(Term term, const Valuation& valuation) {
  Evaluator evaluator(valuation);
  const Wide value = evaluator.value(term);
  return evaluator.failed ? std::nullopt : std::optional(value);
}

}  // namespace croq::verifier
