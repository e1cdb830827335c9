// Operands without sums are told apart by their shape, and all their integers become arguments.
// Operands with sums have many shapes for one value, so they are proved equal to an earlier head's.

#include "verifier/value/atoms.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "verifier/value/comparison.h"
#include "verifier/value/unify.h"

namespace croq::verifier {
namespace {

/// A larger literal stays an argument, which is compared exactly.
constexpr Wide kMaxFoldedWeight = 1 << 16;
constexpr double kLargestBound = 0x1p62;

Interval values_of_function(const std::string& name, const Interval& of) {
  if (name == "exp") return {DBL_MIN, INFINITY};
  if (name == "sqrt") return {of.low > 0 ? DBL_MIN : 0, INFINITY};
  if (name == "abs") return {0, std::max(-of.low, of.high)};
  if (name == "sin" || name == "cos" || name == "erf" || name == "sign") return {-1, 1};
  if (name == "floor" || name == "ceil" || name == "round" || name == "trunc")
    return {std::floor(of.low), std::ceil(of.high)};
  return {};
}

Interval values_of_largest(const Series& members, bool trusts_ranges) {
  Interval all{INFINITY, -INFINITY};
  double floor = -INFINITY;
  for (Monomial member : members) {
    const bool is_always = member.when.is_true();
    member.when = member.when.terms().truth(true);
    member.bound.clear();
    const Interval own = interval_of({member}, trusts_ranges);
    all = {std::min(all.low, own.low), std::max(all.high, own.high)};
    if (is_always) floor = std::max(floor, own.low);
  }
  return {std::max(all.low, floor), all.high};
}

bool have_same_shape(const Series& a, const Series& b) {
  return std::ranges::equal(a, b, [](const Monomial& x, const Monomial& y) {
    return x.atoms == y.atoms && are_close(x.coefficient, y.coefficient) && x.weight == y.weight;
  });
}

/// A cheap sign that two series may be equal.
bool share_heads(const Series& a, const Series& b) {
  return std::ranges::any_of(a, [&](const Monomial& one) {
    return !one.bound.empty() && std::ranges::any_of(b, [&](const Monomial& other) {
      return have_same_heads(one, other);
    });
  });
}

std::vector<Term> terms_in(const Monomial& monomial) {
  std::vector<Term> all = arguments_of(monomial);
  all.insert(all.end(), {monomial.weight, monomial.when});
  return all;
}

/// What like monomials say of the parameters in `pattern`.
void add_equations(const Series& pattern, const Series& value, std::vector<Equation>& equations) {
  for (const Monomial& own : pattern) {
    const auto like = std::ranges::find_if(value, [&](const Monomial& other) {
      return have_same_heads(own, other) && own.bound.empty() == other.bound.empty();
    });
    if (like == value.end()) continue;
    const std::vector<Term> patterns = arguments_of(own);
    const std::vector<Term> values = arguments_of(*like);
    for (size_t at = 0; at < patterns.size(); ++at) {
      if (!mentions_any(patterns[at], own.bound) && !mentions_any(values[at], like->bound))
        equations.push_back({patterns[at], values[at]});
    }
  }
}

Wide as_bound(double value) {
  return std::fabs(value) < kLargestBound ? static_cast<Wide>(value)
                                          : (value < 0 ? -kUnbounded : kUnbounded);
}

}  // namespace

void sort_by_atoms(Series& series) {
  std::ranges::stable_sort(series, [](const Monomial& a, const Monomial& b) {
    const auto by_head = [](const Atom& atom) {
      return std::pair(atom.head->number, atom.is_inverse);
    };
    return have_same_heads(a, b)
               ? std::ranges::lexicographical_compare(a.atoms, b.atoms, comes_before)
               : std::ranges::lexicographical_compare(b.atoms, a.atoms, {}, by_head, by_head);
  });
}

const Head& Atoms::add(Head head) {
  head.number = heads_.size();
  if (head.kind == Head::Kind::Largest) {
    head.values = values_of_largest(head.operands[0], head.has_sums);
  } else if (!head.operands.empty()) {
    head.values = interval_of(head.operands[0], head.has_sums);
  }
  if (head.kind == Head::Kind::Function) {
    head.values = values_of_function(head.name, head.values);
    head.is_integral = head.name == "floor" || head.name == "ceil" || head.name == "round" ||
                       head.name == "trunc" || head.name == "sign";
  } else {
    head.is_integral =
        head.operands.empty() ? head.kind == Head::Kind::Integer : is_integral(head.operands[0]);
  }
  return heads_.emplace_back(std::move(head));
}

Atom Atoms::plain(Head::Kind kind, std::vector<Term> arguments, int place) {
  const auto known = std::ranges::find_if(
      heads_, [&](const Head& head) { return head.kind == kind && head.place == place; });
  return {known != heads_.end() ? &*known : &add({.kind = kind, .place = place}),
          std::move(arguments)};
}

Atom Atoms::by_shape(Head head) {
  Terms& terms = scope_.terms();
  std::vector<Term> arguments;
  const auto abstract = [&](Term& term) {
    arguments.push_back(term);
    term = head.parameters.emplace_back(terms.parameter(head.parameters.size()));
  };
  for (Series& operand : head.operands) {
    for (Monomial& monomial : operand) {
      if (!monomial.weight.is_literal() || magnitude(monomial.weight->constant) > kMaxFoldedWeight)
        continue;
      monomial.coefficient *= static_cast<double>(monomial.weight->constant);
      monomial.weight = terms.literal(1);
    }
    sort_by_atoms(operand);
    for (auto run = operand.begin(); run != operand.end();) {
      const auto end = std::find_if(
          run, operand.end(), [&](const Monomial& one) { return !have_same_heads(*run, one); });
      std::ranges::stable_sort(run, end, {}, &Monomial::coefficient);
      run = end;
    }
    for (Monomial& monomial : operand) {
      if (!monomial.weight.is_literal(1)) abstract(monomial.weight);
      for (Atom& atom : monomial.atoms) {
        if (atom.head->kind != Head::Kind::Integer || !atom.arguments[0].is_literal())
          std::ranges::for_each(atom.arguments, abstract);
      }
    }
  }
  const auto known = std::ranges::find_if(heads_, [&](const Head& other) {
    return other.kind == head.kind && other.name == head.name && !other.has_sums &&
           std::ranges::equal(other.operands, head.operands, have_same_shape);
  });
  return {known != heads_.end() ? &*known : &add(std::move(head)), std::move(arguments)};
}

std::optional<Atom> Atoms::as_instance_of(const Head& known, const std::vector<Series>& operands) {
  std::vector<Equation> equations;
  bool is_alike = false;
  for (size_t nth = 0; nth < operands.size(); ++nth) {
    is_alike = is_alike || share_heads(known.operands[nth], operands[nth]);
    add_equations(known.operands[nth], operands[nth], equations);
  }
  if (!is_alike) return std::nullopt;
  const Substitution guess =
      unify(equations, zeros_for(known.parameters), scope_.terms().truth(true));
  if (!scope_.rules_out(!guess.in_range(scope_.terms()))) return std::nullopt;
  for (size_t nth = 0; nth < operands.size(); ++nth) {
    const Series own = substituted(known.operands[nth], guess);
    const Series& other = operands[nth];
    if (known.kind == Head::Kind::Largest
            ? !includes(scope_, own, other) || !includes(scope_, other, own)
            : !are_equal(scope_, own, other))
      return std::nullopt;
  }
  return Atom{&known, guess(known.parameters)};
}

Atom Atoms::compound(Head::Kind kind, const std::string& name, std::vector<Series> operands) {
  const size_t suspects = scope_.suspects.size();
  for (const Head& known : heads_) {
    if (known.kind != kind || known.name != name || !known.has_sums) continue;
    if (std::optional<Atom> atom = as_instance_of(known, operands)) {
      scope_.suspects.resize(suspects);
      return std::move(*atom);
    }
  }
  Head head{.kind = kind, .name = name, .operands = std::move(operands)};
  head.has_sums = std::ranges::any_of(head.operands, has_sums);
  if (!head.has_sums) return by_shape(std::move(head));
  // Parameters are the indices of the sums around it. They get symbols of their own, since a
  // later atom under the same sums is matched against this one.
  std::vector<Term> free;
  for (const Series& operand : head.operands) {
    for (const Monomial& monomial : operand) {
      for (const Term symbol : scope_.bound_in(terms_in(monomial))) {
        if (std::ranges::count(monomial.bound, symbol) + std::ranges::count(free, symbol) == 0)
          free.push_back(symbol);
      }
    }
  }
  for (const Term symbol : free)
    head.parameters.push_back(scope_.terms().symbol("index", Sort::Other, symbol->range));
  for (Series& operand : head.operands)
    operand = substituted(operand, Substitution(free, head.parameters));
  return {&add(std::move(head)), std::move(free)};
}

Term Atoms::sign_of(const Atom& atom) {
  Terms& terms = scope_.terms();
  if (atom.head->kind == Head::Kind::Integer)
    return indicator(atom.arguments[0] > 0) - indicator(atom.arguments[0] < 0);
  const Interval& values = atom.head->values;
  if (!values.has_zero()) return terms.literal(values.low > 0 ? 1 : -1);
  const Function*& sign = atom.head->sign;
  if (sign == nullptr)
    sign = &terms.function("sign", {values.low < 0 ? -1 : 0, values.high > 0 ? 1 : 0});
  return terms.call(*sign, atom.arguments);
}

Term Atoms::integer_of(const Atom& atom) {
  if (atom.head->kind == Head::Kind::Integer) return atom.arguments[0];
  const Interval& values = atom.head->values;
  const Function*& integer = atom.head->integer;
  if (integer == nullptr)
    integer = &scope_.terms().function("whole", {as_bound(values.low), as_bound(values.high)});
  return scope_.terms().call(*integer, atom.arguments);
}

}  // namespace croq::verifier
