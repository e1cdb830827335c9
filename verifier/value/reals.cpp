#include "verifier/value/reals.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ir/contract.h"

namespace croq::verifier {
namespace {

constexpr double kMaxPower = 8;
constexpr double kGeluCubic = 0.044715;

std::optional<double> constant_in(const Series& series) {
  double total = 0;
  for (const Monomial& one : series) {
    if (!one.atoms.empty() || !one.bound.empty() || !one.when.is_true() || !one.weight.is_literal())
      return std::nullopt;
    total += number_of(one);
  }
  return total;
}

Series plus(Series a, const Series& b) {
  add_to(a, b);
  return a;
}

/// One on which a monomial's presence depends, or empty. Of a sum's, only what all its parts share.
Term open_condition(const std::vector<Series>& operands, bool lifts_single_terms) {
  for (const Series& operand : operands) {
    for (const Monomial& monomial : operand) {
      if (monomial.when.is_true()) continue;
      if (monomial.bound.empty() && lifts_single_terms) return monomial.when;
      for (const Term part :
           monomial.bound.empty() ? std::vector<Term>() : conjuncts_of(monomial.when)) {
        const auto shares = [&](const Monomial& other) {
          return other.bound.empty() || (!mentions_any(part, other.bound) &&
                                         std::ranges::count(conjuncts_of(other.when), part) > 0);
        };
        if (std::ranges::all_of(operand, shares)) return part;
      }
    }
  }
  return {};
}

bool is_total(const std::string& name, const Interval& of) {
  if (name == "sqrt") return of.low >= 0;
  if (name == "log" || name == "pow") return of.low > 0;
  if (name == "asin" || name == "acos") return of.low >= -1 && of.high <= 1;
  return name != "tan" && name != "fmod";
}

}  // namespace

Series Reals::number(double value) {
  if (std::isfinite(value)) return constant(terms_, value);
  if (!std::isnan(value)) {
    return series_of(
        terms_, atoms_.plain(value > 0 ? Head::Kind::PlusInfinity : Head::Kind::MinusInfinity));
  }
  scope_.give_up(location, "a NaN");
  return {};
}

Series Reals::input(int place, std::vector<Term> coordinates) {
  return series_of(terms_, atoms_.plain(Head::Kind::Input, std::move(coordinates), place));
}

// An infinity is alone in its monomial, and has no factor.
Series Reals::negated(Series series) {
  for (Monomial& monomial : series) {
    if (!has_infinity({monomial})) {
      monomial.coefficient = -monomial.coefficient;
      continue;
    }
    monomial.atoms = number(is_minus_infinity(monomial) ? INFINITY : -INFINITY)[0].atoms;
  }
  return series;
}

Series Reals::finite(Series series) {
  std::erase_if(series, [&](const Monomial& monomial) {
    if (!has_infinity({monomial})) return false;
    const Scope::Assumption here(scope_, monomial.when);
    scope_.give_up(location, "arithmetic on an infinity");
    return true;
  });
  return series;
}

Series Reals::times(const Series& a, const Series& b) {
  if (has_infinity(b) && !has_infinity(a)) return times(b, a);
  if (const std::optional<double> factor = constant_in(b);
      has_infinity(a) && factor && *factor != 0) {
    Series result = *factor > 0 ? a : negated(a);
    for (Monomial& one : result) one.coefficient *= has_infinity({one}) ? 1 : std::fabs(*factor);
    return result;
  }
  if (has_sums(a) && has_sums(b))
    return product(as_one_factor(finite(a)), as_one_factor(finite(b)));
  return product(finite(a), finite(b));
}

Series Reals::by_cases(std::vector<Series> operands, const Case& action, Peeled peeled, int depth) {
  const Term open =
      open_condition(operands, peeled == Peeled::Apart || std::ranges::none_of(operands, has_sums));
  if (open.empty()) return action(std::move(operands));
  const auto given = [&](bool holds, int next_depth) {
    const Term fact = holds ? open : !open;
    std::vector<Series> simpler(operands.size());
    for (size_t nth = 0; nth < operands.size(); ++nth) {
      for (Monomial monomial : operands[nth]) {
        monomial.when = monomial.when == open ? terms_.truth(holds) : assuming(fact, monomial.when);
        add_to(simpler[nth], {monomial});
      }
    }
    return by_cases(std::move(simpler), action, peeled, next_depth);
  };
  if (const std::optional<bool> holds = scope_.decide(open)) return given(*holds, depth);
  if (depth == kMaxCaseDepth) throw NotFollowed(location, "a function of so many choices");
  Series result;
  for (const bool holds : {true, false}) {
    const Scope::Assumption here(scope_, holds ? open : !open);
    add_to(result, guarded(given(holds, depth + 1), holds ? open : !open));
  }
  return result;
}

Reals::Factors Reals::factors_of(Series series) const {
  Factors result{series_of(terms_.literal(1))[0]};
  for (const Atom& atom : std::vector(series[0].atoms)) {
    const auto has_it = [&](const Monomial& one) {
      return std::ranges::count(one.atoms, atom) > 0 &&
             std::ranges::none_of(atom.arguments,
                                  [&](Term part) { return mentions_any(part, one.bound); });
    };
    if (!std::ranges::all_of(series, has_it)) continue;
    result.scale.atoms.push_back(atom);
    for (Monomial& monomial : series) monomial.atoms.erase(std::ranges::find(monomial.atoms, atom));
  }
  sort_by_atoms(series);
  result.scale.coefficient = number_of(series[0]);
  result.rest = scaled(std::move(series), 1 / result.scale.coefficient);
  return result;
}

Series Reals::as_one_factor(const Series& series) {
  if (series.size() <= 1 && !has_sums(series)) return series;
  return by_cases({series}, [&](std::vector<Series> operands) {
    if (operands[0].size() <= 1 && !has_sums(operands[0])) return operands[0];
    Factors factors = factors_of(operands[0]);
    return product({factors.scale}, series_of(terms_, atoms_.compound(Head::Kind::Group, "",
                                                                      {std::move(factors.rest)})));
  });
}

void Reals::doubt(const Atom& atom) {
  Monomial where{.weight = terms_.literal(1), .when = scope_.known(), .atoms = {atom}};
  if (atom.head->kind == Head::Kind::Integer)
    where.when = where.when && equal(atom.arguments[0], 0);
  std::vector<Term> parts = atom.arguments;
  parts.push_back(where.when);
  where.bound = scope_.bound_in(parts);
  doubts.push_back(std::move(where));
}

Series Reals::inverse(const Series& series) {
  return by_cases({finite(series)}, [&](std::vector<Series> operands) -> Series {
    const Series whole = as_one_factor(operands[0]);
    if (whole.empty()) return number(NAN);
    Monomial one = whole[0];
    Series result = constant(terms_, 1 / number_of(one));
    if (!one.weight.is_literal()) {
      const Polynomial weight(one.weight);
      const bool is_product = weight.constant == 0 && weight.monomials.size() == 1;
      const auto [factors, multiple] = *weight.monomials.begin();
      if (is_product) result = scaled(result, 1 / static_cast<double>(multiple));
      for (const Term factor : is_product ? verifier::factors_of(factors) : std::vector{one.weight})
        one.atoms.push_back(atoms_.plain(Head::Kind::Integer, {factor}));
    }
    for (Atom atom : one.atoms) {
      atom.is_inverse = !atom.is_inverse;
      const bool is_integer = atom.head->kind == Head::Kind::Integer;
      if (atom.is_inverse && interval_of({atom.head, atom.arguments}).has_zero() &&
          !(is_integer && scope_.rules_out(equal(atom.arguments[0], 0))))
        doubt(atom);
      result = product(result, is_integer && !atom.is_inverse ? series_of(atom.arguments[0])
                                                              : series_of(terms_, atom));
    }
    return result;
  });
}

/// A product with a factor for each monomial, and one for all the sums.
Series Reals::exponential(const Series& series) {
  return by_cases(
      {series},
      [&](std::vector<Series> operands) -> Series {
        if (is_minus_infinity(operands[0])) return {};
        std::vector<Series> parts(1);
        for (const Monomial& one : finite(operands[0]))
          (one.bound.empty() ? parts.emplace_back() : parts[0]).push_back(one);
        Series result = constant(terms_, 1);
        for (Series& part : parts) {
          if (const std::optional<double> value = constant_in(part)) {
            if (!std::isnormal(std::exp(*value)))
              throw NotFollowed(location, "so large an exponent");
            result = scaled(result, std::exp(*value));
            continue;
          }
          sort_by_atoms(part);
          const bool falls = number_of(part[0]) < 0;
          Atom factor =
              atoms_.compound(Head::Kind::Function, "exp", {falls ? negated(part) : part});
          factor.is_inverse = falls;
          result = product(result, series_of(terms_, factor));
        }
        return result;
      },
      Peeled::Apart);
}

Series Reals::sigmoid(const Series& series) {
  return inverse(plus(constant(terms_, 1), exponential(negated(series))));
}

Series Reals::apply(const std::string& name, std::vector<Series> operands) {
  const Series x = operands[0];
  const Series one = constant(terms_, 1);
  const auto by = [&](double factor) { return times(x, constant(terms_, factor)); };
  if (name == "exp") return exponential(x);
  if (name == "exp2") return exponential(by(std::numbers::ln2));
  if (name == "expm1") return plus(exponential(x), negated(one));
  if (name == "log2") return scaled(apply("log", {x}), std::numbers::log2e);
  if (name == "log1p") return apply("log", {plus(x, one)});
  if (name == "softplus") return apply("log1p", {exponential(x)});
  if (name == "rsqrt") return inverse(apply("sqrt", {x}));
  if (name == "sigmoid") return sigmoid(x);
  if (name == "tanh") return plus(scaled(sigmoid(by(2)), 2), negated(one));
  if (name == "sign") return series_of(sign_of(x));
  if (name == "gelu") {
    const Series inner = plus(x, scaled(times(times(x, x), x), kGeluCubic));
    return times(x, sigmoid(scaled(inner, 2 * std::sqrt(2 * std::numbers::inv_pi))));
  }
  const std::optional<double> power = name == "pow" ? constant_in(operands[1]) : std::nullopt;
  if (power && *power == std::trunc(*power) && *power >= 1 && *power <= kMaxPower) {
    Series result = x;
    for (int nth = 1; nth < *power; ++nth) result = times(result, x);
    return result;
  }
  for (Series& operand : operands) operand = finite(std::move(operand));
  return by_cases(std::move(operands),
                  [&](std::vector<Series> cased) { return uninterpreted(name, std::move(cased)); });
}

Series Reals::uninterpreted(const std::string& name, std::vector<Series> operands) {
  const bool rounds = name == "trunc" || name == "floor" || name == "ceil" || name == "round";
  if (rounds && is_integral(operands[0])) return operands[0];
  const std::optional<double> first = constant_in(operands.front());
  const std::optional<double> second = constant_in(operands.back());
  if (first && second) {
    const ir::RealFunction* function = ir::real_function(name);
    const double value = function != nullptr ? function->apply(*first, *second)
                         : rounds            ? std::trunc(*first)
                                             : std::fmod(*first, *second);
    return number(std::isfinite(value) ? value : NAN);
  }
  double scale = 1;
  if (name == "abs") {
    sort_by_atoms(operands[0]);
    scale = number_of(operands[0][0]);
    operands[0] = scaled(operands[0], 1 / scale);
  }
  const bool is_defined = is_total(name, interval_of(operands[0]));
  const Atom atom = atoms_.compound(Head::Kind::Function, name, std::move(operands));
  if (!is_defined) doubt(atom);
  return scaled(series_of(terms_, atom), std::fabs(scale));
}

Term Reals::sign_of(const Series& series) {
  const auto sign = [&](std::vector<Series> operands) -> Series {
    if (is_minus_infinity(operands[0])) return series_of(terms_.literal(-1));
    if (is_minus_infinity(negated(operands[0]))) return series_of(terms_.literal(1));
    const Series whole = as_one_factor(finite(operands[0]));
    if (whole.empty()) return {};
    Term result = atoms_.sign_of(atoms_.plain(Head::Kind::Integer, {whole[0].weight}));
    for (const Atom& atom : whole[0].atoms) result = result * atoms_.sign_of(atom);
    return series_of(whole[0].coefficient < 0 ? -result : result);
  };
  return term_of(terms_, by_cases({series}, sign));
}

Term Reals::integer_of(const Series& series) {
  if (const Term term = term_of(terms_, series); !term.empty()) return term;
  return term_of(terms_, by_cases({finite(series)}, [&](std::vector<Series> operands) {
                   const Term term = term_of(terms_, operands[0]);
                   return series_of(!term.empty()
                                        ? term
                                        : atoms_.integer_of(atoms_.compound(Head::Kind::Group, "",
                                                                            std::move(operands))));
                 }));
}

}  // namespace croq::verifier
