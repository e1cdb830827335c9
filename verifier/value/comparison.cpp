#include "verifier/value/comparison.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "verifier/logic/equations.h"
#include "verifier/logic/ladders.h"
#include "verifier/logic/quotients.h"
#include "verifier/logic/summation.h"
#include "verifier/value/unify.h"

namespace croq::verifier {
namespace {

constexpr size_t kMaxPermutations = 24;
/// Coefficients in a larger ratio than this are not taken to be multiples of one another.
constexpr double kMaxRatio = 1 << 16;
constexpr size_t kMaxCases = 12;
constexpr int kUnknownGeneration = 5;

std::vector<Series> by_heads(const Series& series) {
  std::vector<Series> groups;
  for (const Monomial& monomial : series) {
    const auto group = std::ranges::find_if(
        groups, [&](const Series& one) { return have_same_heads(one[0], monomial); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(monomial);
  }
  return groups;
}

/// Each monomial in every order of its like atoms. Empty if there is no other, or too many.
Series in_every_order(const Series& group) {
  const std::vector<Atom>& atoms = group[0].atoms;
  std::vector<std::vector<size_t>> orders{std::vector<size_t>(atoms.size())};
  std::iota(orders[0].begin(), orders[0].end(), 0);
  for (size_t last = 1; last < atoms.size(); ++last) {
    const size_t known = orders.size();
    for (size_t other = 0; other < last; ++other) {
      if (atoms[other].head != atoms[last].head ||
          atoms[other].is_inverse != atoms[last].is_inverse)
        continue;
      for (size_t nth = 0; nth < known; ++nth) {
        orders.push_back(orders[nth]);
        std::swap(orders.back()[other], orders.back()[last]);
      }
    }
    if (orders.size() > kMaxPermutations) return {};
  }
  Series all;
  for (const Monomial& monomial : orders.size() > 1 ? group : Series()) {
    for (const std::vector<size_t>& order : orders) {
      Monomial& moved = all.emplace_back(monomial);
      for (size_t nth = 0; nth < order.size(); ++nth) moved.atoms[nth] = monomial.atoms[order[nth]];
    }
  }
  return all;
}

/// Shows that monomials with the same heads add up to zero.
class Census {
 public:
  Census(Scope& scope, Series group)
      : scope_(scope), terms_(scope.terms()), group_(std::move(group)) {
    for (Monomial& monomial : group_) name_tiles(monomial);
    keys_.reserve(group_.size());
    for (const Monomial& monomial : group_) keys_.push_back(arguments_of(monomial));
    add_keys_of_tables();
    drop_needless_keys();
  }

  bool is_zero() {
    std::vector<Count> counts;
    for (size_t nth = 0; nth < group_.size(); ++nth) {
      if (counts.emplace_back(count_of(group_[nth], keys_[nth])).when.empty()) return false;
    }
    const Term violation = is_uneven(counts);
    const auto is_lookup = [](Term part) { return part.is(Kind::Choice) && part->has_calls; };
    const auto is_hard = [&](const Count& one) {
      return one.weight->has_calls || contains(one.when, is_lookup);
    };
    if (std::ranges::none_of(counts, is_hard) || counts.size() > kMaxCases)
      return scope_.refutes(violation);
    // Values from tables are hard arithmetic, but mostly one term once their choices are made.
    return std::ranges::all_of(counts, [&](const Count& own) {
      const Substitution values = solve_equations(scope_.known() && own.when);
      const Scope::Assumption here(
          scope_, own.when && values(scope_.known() && own.when) && values.in_range(terms_));
      return scope_.refutes(scope_.simplified(rejoined(values(violation))));
    });
  }

 private:
  /// What one monomial adds at `place_`.
  struct Count {
    Term when;
    Term weight;
  };

  /// Blocks that share a tile each work out its number from their own. Where one monomial divides
  /// such a number as another divides its own, and the two are equal, it takes the other's.
  void name_tiles(Monomial& monomial) {
    const auto quotients_in = [](const Monomial& one) {
      std::vector<Term> found;
      for (const Term argument : arguments_of(one)) {
        visit(argument, [&](Term part) {
          if (is_hard_quotient(part) && has_ladders(part[0])) found.push_back(part);
        });
      }
      return found;
    };
    const std::vector<Term> own = quotients_in(monomial);
    const auto varying = std::ranges::find_if(own, [&](Term part) {
      return part[0].is(Kind::Div) && mentions_any(part, monomial.bound);
    });
    if (varying == own.end()) return;
    for (const Monomial& other : group_) {
      for (const Term like : quotients_in(other)) {
        if (like[1] != (*varying)[1] || mentions_any(like, other.bound)) continue;
        const auto renamed = [&](Term term) {
          return rewrite(term, [&](Term part) { return part == (*varying)[0] ? like[0] : Term(); });
        };
        const Term when = renamed(monomial.when);
        if (!scope_.rules_out((monomial.when || when) && !equal((*varying)[0], like[0]))) return;
        monomial.when = when;
        monomial.weight = renamed(monomial.weight);
        for (Atom& atom : monomial.atoms)
          std::ranges::transform(atom.arguments, atom.arguments.begin(), renamed);
        return;
      }
    }
  }

  /// Coefficients that are multiples of one another can cancel.
  Term is_uneven(const std::vector<Count>& counts) const {
    std::vector<size_t> order(group_.size());
    std::iota(order.begin(), order.end(), 0);
    const auto size = [&](size_t nth) { return std::fabs(group_[nth].coefficient); };
    std::ranges::stable_sort(order, {}, size);
    std::vector<Term> violations;
    while (!order.empty()) {
      const double unit = size(order[0]);
      Polynomial total;
      std::erase_if(order, [&](size_t nth) {
        const double ratio = group_[nth].coefficient / unit;
        if (std::fabs(ratio) > kMaxRatio || !are_close(ratio, std::round(ratio))) return false;
        total.add(choose(counts[nth].when, counts[nth].weight, terms_.literal(0)),
                  std::llround(ratio));
        return true;
      });
      violations.push_back(!equal(total.build(terms_), 0));
    }
    return any_of(terms_, violations);
  }

  static std::vector<Term> calls_of(const Monomial& monomial, const std::vector<Term>& key) {
    std::vector<Term> calls;
    for (const std::vector<Term>& part : {key, {monomial.weight, monomial.when}}) {
      for (const Term term : part) std::ranges::copy(calls_in(term), std::back_inserter(calls));
    }
    return calls;
  }

  /// A sum of integers or a gather has its index only in what it reads from a table. A longer key
  /// only splits the counts further, so any choice is sound.
  void add_keys_of_tables() {
    std::vector<Term> wanted;
    for (size_t nth = 0; nth < group_.size(); ++nth) {
      std::vector<Term> hidden = group_[nth].bound;
      for (const Term part : keys_[nth])
        std::erase_if(hidden, [&](Term one) { return without_calls(part).mentions(one); });
      for (const Term call : calls_of(group_[nth], keys_[nth])) {
        const auto is_like = [&](Term other) { return other->function == call->function; };
        if (mentions_any(call, hidden) && std::ranges::none_of(wanted, is_like))
          wanted.push_back(call);
      }
    }
    for (size_t nth = 0; nth < group_.size(); ++nth) {
      std::vector<Term> calls = calls_of(group_[nth], keys_[nth]);
      std::ranges::stable_partition(
          calls, [&](Term call) { return mentions_any(call, group_[nth].bound); });
      for (const Term like : wanted) {
        const auto own =
            std::ranges::find(calls, like->function, [](Term call) { return call->function; });
        for (size_t at = 0; at < like->operands.size(); ++at)
          keys_[nth].push_back(own != calls.end() ? (*own)[at] : terms_.literal(0));
      }
    }
  }

  /// Those that are one term throughout, and those that repeat another.
  void drop_needless_keys() {
    std::vector<std::vector<Term>> columns;
    for (size_t at = 0; at < keys_[0].size(); ++at) {
      std::vector<Term> column;
      Range range = keys_[0][at]->range;
      bool is_fixed = true;
      for (size_t nth = 0; nth < keys_.size(); ++nth) {
        const Term part = column.emplace_back(keys_[nth][at]);
        is_fixed = is_fixed && part == column[0] && !mentions_any(part, group_[nth].bound);
        range = hull(range, part->range);
      }
      if (is_fixed || std::ranges::count(columns, column) > 0) continue;
      columns.push_back(std::move(column));
      place_.push_back(terms_.symbol("place", Sort::Other, range));
    }
    for (size_t nth = 0; nth < keys_.size(); ++nth) {
      keys_[nth].clear();
      for (const std::vector<Term>& column : columns) keys_[nth].push_back(column[nth]);
    }
  }

  /// Empty if it may reach `place_` more than once.
  Count count_of(Monomial monomial, const std::vector<Term>& key) {
    // It does not matter how often a product is counted where it is zero.
    for (const Atom& atom : monomial.atoms) {
      if (atom.head->sign != nullptr && !atom.is_inverse)
        monomial.when = monomial.when && !equal(terms_.call(*atom.head->sign, atom.arguments), 0);
    }
    std::vector<Equation> equations;
    equations.reserve(key.size());
    for (size_t at = 0; at < key.size(); ++at) equations.push_back({key[at], place_[at]});
    std::erase_if(monomial.bound, [&](Term symbol) {
      return std::ranges::none_of(key, [&](Term part) { return part.mentions(symbol); }) &&
             add_up(monomial, symbol);
    });
    const Substitution inverse = unify(equations, zeros_for(monomial.bound), monomial.when);
    const Substitution at_own_key(place_, key);
    const Term returns =
        pairwise_equal(terms_, at_own_key(inverse(monomial.bound)), monomial.bound);
    const Term counts = monomial.when && !equal(monomial.weight, 0);
    const size_t suspects = scope_.suspects.size();
    if (!scope_.refutes(counts && !returns)) {
      // The guess may be at fault. Only a term that comes twice speaks against the kernel.
      scope_.suspects.resize(suspects);
      Substitution other;
      for (const Term symbol : monomial.bound)
        other.bind(symbol, terms_.twin(symbol, kUnknownGeneration));
      scope_.refutes(counts && other(counts) && pairwise_equal(terms_, key, other(key)) &&
                     !pairwise_equal(terms_, monomial.bound, other(monomial.bound)));
      return {};
    }
    const Term reaches = inverse.in_range(terms_) && inverse(monomial.when) &&
                         pairwise_equal(terms_, inverse(key), place_);
    return {rejoined(reaches), rejoined(inverse(monomial.weight))};
  }

  /// Sums over a symbol that no atom mentions, if that has a closed form.
  bool add_up(Monomial& monomial, Term symbol) const {
    if (symbol->range.high >= kUnbounded) return false;
    std::vector<Term> own;
    std::vector<Term> others;
    for (const Term condition : conjuncts_of(monomial.when))
      (condition.mentions(symbol) ? own : others).push_back(condition);
    const Term total = sum_over(symbol, terms_.literal(symbol->range.high + 1),
                                choose(all_of(terms_, own), monomial.weight, terms_.literal(0)));
    if (total.empty() || (total->has_calls && !monomial.weight->has_calls)) return false;
    monomial.weight = total;
    monomial.when = all_of(terms_, others);
    return true;
  }

  Scope& scope_;
  Terms& terms_;
  Series group_;
  /// For each monomial: integers that decide the value of its atoms.
  std::vector<std::vector<Term>> keys_;
  /// Any one key.
  std::vector<Term> place_;
};

/// That `owner` has the term that `member` has for the present values of its bound symbols.
Term has_term(const Monomial& owner, const Monomial& member) {
  Terms& terms = owner.when.terms();
  Substitution apart;
  for (const Term symbol : owner.bound) apart.bind(symbol, terms.twin(symbol, kUnknownGeneration));
  const std::vector<Term> own = apart(arguments_of(owner));
  const std::vector<Term> wanted = arguments_of(member);
  std::vector<Equation> equations;
  equations.reserve(own.size());
  for (size_t at = 0; at < own.size(); ++at) equations.push_back({own[at], wanted[at]});
  const Substitution guess = unify(equations, zeros_for(apart(owner.bound)), apart(owner.when));
  return guess.in_range(terms) && guess(apart(owner.when)) &&
         pairwise_equal(terms, guess(own), wanted) &&
         equal(guess(apart(owner.weight)), member.weight);
}

}  // namespace

bool are_equal(Scope& scope, const Series& a, const Series& b) {
  Series difference = a;
  for (Monomial monomial : b) {
    monomial.coefficient = -monomial.coefficient;
    add_to(difference, {monomial});
  }
  return std::ranges::all_of(by_heads(difference), [&](const Series& group) {
    const size_t suspects = scope.suspects.size();
    if (Census(scope, group).is_zero()) return true;
    const Series symmetric = in_every_order(group);
    if (symmetric.empty()) return false;
    scope.suspects.resize(suspects);
    return Census(scope, symmetric).is_zero();
  });
}

bool includes(Scope& scope, const Series& whole, const Series& part) {
  return std::ranges::all_of(part, [&](const Monomial& member) {
    std::vector<Term> ways;
    for (const Monomial& owner : whole) {
      if (have_same_heads(owner, member) && are_close(owner.coefficient, member.coefficient))
        ways.push_back(has_term(owner, member));
    }
    return scope.refutes(member.when && !any_of(scope.terms(), ways));
  });
}

}  // namespace croq::verifier
