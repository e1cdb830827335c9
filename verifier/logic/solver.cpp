// Z3's non-linear arithmetic is weak and does not always respect its resource limit, so products
// are refined from outside: solve the linear problem, and while the model has a wrong product, add
// true lemmas that it breaks. `Impossible` is then sound whichever lemmas were added, and
// `Possible` comes with exact products.

#include "verifier/logic/solver.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/system/files.h"
#include "verifier/logic/ladders.h"
#include "verifier/logic/minima.h"
#include "verifier/logic/shortcuts.h"
#include "verifier/logic/z3_problem.h"

namespace croq::verifier {
namespace {

constexpr int kMaxRefinements = 16;
/// Order lemmas usually settle a true claim before this round; from here a model is sought too.
constexpr int kRoundsBeforeSearch = 3;

/// After so many open queries with long products or divisions by a variable, no more are asked. No
/// kernel that is proved in the end comes near it.
constexpr int kMaxHardFailures = 48;
constexpr int kMaxUndecidedSteps = 3;
constexpr int kMissesBeforeTop = 2;
/// With small numbers and no products, a unit of Z3's work takes about this much less time.
constexpr unsigned kOpaqueDiscount = 12;

Effort effort_for(std::string_view topic) {
  if (topic == "range" || topic == "minimum" || topic == "lockstep") return Effort::Refute;
  return topic == "smallest" || topic == "precondition" ? Effort::Quick : Effort::Full;
}

/// A formula under facts, with a limit that varies from one query to the next, or true.
struct Query {
  Term facts;
  Term formula;
  Term limit;
  /// Those that a model must give a value.
  std::vector<Term> symbols;
};

bool is_product(Term term) { return term.is(Kind::Product); }

/// A product of three, or one that a division hides.
bool has_hard_product(Term formula) {
  return contains(formula, [](Term part) {
    const bool divides = part.is(Kind::Div) || part.is(Kind::Mod);
    return divides ? !part[1].is_literal() : is_product(part) && part->operands.size() > 2;
  });
}

/// What `atom` shows `factor` to be at least, and never negative: itself, an index below it, or
/// what a quotient of it stands for. Empty if the atom is none of them.
Term least_given(Term atom, Term factor) {
  if (atom == factor || atom->limit == factor) return atom;
  if (!atom.is(Kind::Div) || !atom[1].is_literal() || !(atom[0] - factor).is_literal()) return {};
  const Term least = atom * atom[1] - (atom[0] - factor);
  return least->range.low >= 0 ? least : Term();
}

bool asks_beyond_64_bits(Term term) { return magnitude(term->constant) >= INT64_MAX; }

/// For a product of several of the factors and something else, such as an index from a table times
/// the size of a row: that it is within their limit times the range of the rest.
Term limit_on_multiple(Term product, std::vector<Term> factors, Wide most) {
  const size_t all = factors.size();
  Range rest{1, 1};
  for (const Term atom : product->operands) {
    if (const auto own = std::ranges::find(factors, atom); own != factors.end()) {
      factors.erase(own);
    } else {
      rest = rest * atom->range;
    }
  }
  const size_t shared = all - factors.size();
  const bool applies =
      shared > 1 && shared < product->operands.size() && rest.within({INT32_MIN, UINT32_MAX});
  return applies ? within(product, Range{0, most} * rest) : product.terms().truth(true);
}

/// A limit on a product of positive factors also limits the formula's products of some of them, or
/// of the numbers of tiles that they make.
Term limits_on_parts(Term fact, Term formula) {
  Term limits = fact.terms().truth(true);
  if (!fact.is(Kind::AtMostZero)) return limits;
  const Polynomial sum(fact[0]);
  const std::vector<Term> whole = factors_of(sum.monomials.begin()->first);
  const auto is_positive = [](Term factor) { return factor->range.low >= 1; };
  if (sum.monomials.size() != 1 || sum.monomials.begin()->second < 0 ||
      !std::ranges::all_of(whole, is_positive)) {
    return limits;
  }
  visit(formula, [&](Term part) {
    if (!is_product(part)) return;
    std::vector<Term> unused = whole;
    Term least = fact.terms().literal(1);
    Term applies = fact.terms().truth(true);
    for (const Term atom : part->operands) {
      const auto factor = std::ranges::find_if(
          unused, [&](Term candidate) { return !least_given(atom, candidate).empty(); });
      if (factor == unused.end()) return;
      least = least * least_given(atom, *factor);
      if (atom->limit == *factor) applies = applies && atom >= 0 && atom <= *factor;
      unused.erase(factor);
    }
    limits = limits && (!applies || least <= -sum.constant);
  });
  if (!contains(formula, asks_beyond_64_bits)) return limits;
  visit(formula, [&](Term part) {
    if (is_product(part)) limits = limits && limit_on_multiple(part, whole, -sum.constant);
  });
  return limits;
}

std::string_view name_of(Answer answer) {
  switch (answer) {
    case Answer::Impossible: return "unsat";
    case Answer::Possible: return "sat";
    case Answer::Undecided: return "unknown";
  }
  return {};
}

}  // namespace

struct Solver::State {
  /// Facts with products, such as the limit on a tensor's size, join only once a model breaks them.
  /// If only the limit has changed, the lemmas of the last query are kept.
  void load(const Query& query, bool thorough) {
    const bool goes_on = !query.limit.is_true() && loaded == std::pair(query.facts, query.formula);
    loaded =
        query.limit.is_true() ? std::pair<Term, Term>() : std::pair(query.facts, query.formula);
    if (!goes_on) {
      problem->clear(thorough);
      held_back.clear();
      for (const Term fact : conjuncts_of(query.facts)) {
        if (!contains(fact, is_product)) {
          problem->add(fact);
          continue;
        }
        held_back.push_back(fact);
        problem->add(limits_on_parts(fact, query.formula));
        for (const Term symbol : fact->symbols) problem->declare(symbol);
      }
      problem->add(query.formula);
    }
    for (const Term symbol : query.symbols) problem->declare(symbol);
    if (!query.limit.is_true()) problem->set_limit(query.limit);
  }

  Answer decide(const Query& query, Effort effort) {
    load(query, effort == Effort::Full);
    Terms& terms = query.formula.terms();
    bool searched = false;
    for (int round = 0; round < kMaxRefinements; ++round) {
      const Answer answer = problem->check();
      const bool may_search = effort == Effort::Full && round > 0 && !searched;
      if (answer == Answer::Undecided && may_search && find_model(with_small_factor, terms))
        return Answer::Possible;
      if (answer != Answer::Possible) return answer;
      if (admit_broken()) continue;
      const Relaxation model = problem->model();
      const std::vector<Term> wrong = wrong_products(model);
      if (wrong.empty()) return answer;
      const std::vector<Term> lemmas = order_lemmas(model);
      for (const Term lemma : lemmas) problem->add(lemma);
      if (!lemmas.empty() && round < kRoundsBeforeSearch) continue;
      if (effort == Effort::Refute) return Answer::Undecided;
      const auto as_in_model = [&](Term product) {
        return model.values.contains(product) ? with_model_factors(model, product)
                                              : with_small_factor(product);
      };
      if (!std::exchange(searched, true) &&
          (find_model(as_in_model, terms) || find_model(with_top_factors, terms) ||
           find_model(with_small_factor, terms))) {
        return Answer::Possible;
      }
      for (const Term product : wrong) {
        for (const Term lemma : tangent_lemmas(model, product)) problem->add(lemma);
      }
    }
    const bool found = problem->check() == Answer::Possible && find_model(with_round_factor, terms);
    return found ? Answer::Possible : Answer::Undecided;
  }

  Solution ask(const Query& query, Effort effort) {
    const Answer answer = decide(query, effort);
    return {answer, answer == Answer::Possible ? problem->model().values : Valuation()};
  }

  Solution settle(const Query& query, Effort effort) {
    const Term formula = query.formula && query.limit;
    const Term always = formula.terms().truth(true);
    if (is_in_haste()) return ask(query, std::min(effort, Effort::Quick));
    if (!has_hard_product(formula)) return ask(query, effort);
    if (query.limit.is_true() && is_refuted_by_ladders(query.facts, formula))
      return {Answer::Impossible};
    Solution quick = ask(query, std::min(effort, Effort::Quick));
    if (quick.answer != Answer::Undecided) return quick;
    const bool may_get_further = effort != Effort::Quick && problem->has_run_out();
    if (effort == Effort::Refute && !may_get_further) return quick;
    if (may_get_further && is_refuted_without_quotients(query.facts && formula))
      return {Answer::Impossible};
    std::optional<Valuation> values = solve_at_some_shape(query.facts && formula, [&](Term rest) {
      Solution found = ask({always, rest, always, rest->symbols}, Effort::Quick);
      return found.answer == Answer::Possible ? std::optional(std::move(found.values))
                                              : std::nullopt;
    });
    if (values) {
      for (const Term symbol : query.symbols)
        values->try_emplace(symbol, std::clamp<Wide>(0, symbol->range.low, symbol->range.high));
      return {Answer::Possible, std::move(*values)};
    }
    if (!may_get_further) return quick;
    if (!relaxer) relaxer.emplace(options.check_budget, options.cancellation);
    switch (relaxer->attempt(query.facts, formula)) {
      case Relaxer::Result::Refuted: return {Answer::Impossible};
      case Relaxer::Result::TooLarge: return quick;
      case Relaxer::Result::Open: break;
    }
    return effort == Effort::Full ? ask(query, effort) : quick;
  }

  /// A tile order may be hard arithmetic, while all that matters is that each role has the same.
  bool is_refuted_without_quotients(Term formula) {
    if (!contains(formula, is_hard_quotient)) return false;
    if (!opaque)
      opaque.emplace(Z3Problem::Numbers::Opaque, options.check_budget * kOpaqueDiscount,
                     options.cancellation);
    opaque->clear(/*thorough=*/false);
    opaque->add(formula);
    return opaque->check() == Answer::Impossible;
  }

  /// These come before the quicker engine, which mostly runs out on such a formula.
  bool is_refuted_by_ladders(Term facts, Term formula) {
    if (!has_ladders(formula)) return false;
    if (is_refuted_without_quotients(facts && formula)) return true;
    if (!ladders) ladders.emplace(options.check_budget, options.cancellation);
    return ladders->refute(facts, formula);
  }

  /// A kernel that has had many queries left open will have more, so they are cut short.
  bool is_in_haste() const { return wasted > options.task_budget / 2; }

  int64_t spent_by_all() const {
    return problem->spent() + (relaxer ? relaxer->spent() : 0) + (ladders ? ladders->spent() : 0) +
           (opaque ? opaque->spent() / kOpaqueDiscount : 0);
  }

  bool admit_broken() {
    const Valuation values = problem->model().values;
    return std::erase_if(held_back, [&](Term fact) {
             if (evaluate(fact, values) == 1) return false;
             problem->add(fact);
             return true;
           }) > 0;
  }

  bool find_model(const std::function<Term(Term)>& made_exact, Terms& terms) {
    while (true) {
      std::vector<Term> exact;
      for (const Term product : problem->model().products) {
        exact.push_back(made_exact(product));
      }
      const Term all = all_of(terms, exact);
      if (all.is_false() || problem->check_with(all) != Answer::Possible) return false;
      if (!admit_broken()) return wrong_products(problem->model()).empty();
    }
  }

  void dump(std::string_view topic, Answer answer) {
    write_file(fmt::format("{}{:04}-{}.smt2", options.dump_prefix, ++dumped, topic),
               fmt::format("; {}: {}\n{}", topic, name_of(answer), problem->to_smtlib()));
  }

  SolverOptions options;
  /// Made at the first query: a context costs more than most proofs.
  std::optional<Z3Problem> problem;
  std::optional<Z3Problem> opaque;
  std::optional<Ladders> ladders;
  std::optional<Relaxer> relaxer;
  /// The facts and the formula in `problem`, if it has a limit; and the facts that it lacks so far.
  std::pair<Term, Term> loaded;
  std::vector<Term> held_back;
  /// With the effort that was made.
  std::map<std::pair<uint32_t, uint32_t>, std::pair<Solution, Effort>> known;
  Solution impossible{Answer::Impossible};
  Solution undecided;
  int64_t spent = 0;
  int64_t spent_before_task = 0;
  /// On queries that stayed undecided.
  int64_t wasted = 0;
  int hard_failures = 0;
  int dumped = 0;
};

Solver::Solver(SolverOptions options) : state_(std::make_unique<State>()) {
  state_->options = std::move(options);
}

Solver::~Solver() = default;

void Solver::begin_task() { state_->spent_before_task = state_->spent; }

void Solver::forget_models() {
  state_->loaded = {};
  for (auto& [key, known] : state_->known) {
    if (known.first.answer != Answer::Impossible) known = {{}, Effort::Refute};
  }
}

void Solver::throw_if_cancelled() const {
  if (state_->options.cancellation.is_due()) throw OutOfTime();
}

bool Solver::exhausted() const {
  const SolverOptions& options = state_->options;
  return state_->spent - state_->spent_before_task >= options.task_budget ||
         options.cancellation.is_due();
}

const Solution& Solver::solve(Term facts, Term formula, std::string_view topic, Term limit) {
  return solve(facts, formula, topic, limit, effort_for(topic));
}

const Solution& Solver::solve(Term facts, Term formula, std::string_view topic, Term limit,
                              Effort effort) {
  State& state = *state_;
  if (limit.empty()) limit = formula.terms().truth(true);
  const Term whole = formula && limit;
  if (whole.is_false() || facts.is_false()) return state.impossible;
  const std::pair key(facts->id, whole->id);
  if (const auto known = state.known.find(key); known != state.known.end()) {
    const auto& [solution, made] = known->second;
    if (solution.answer != Answer::Undecided || made >= effort) return solution;
  }
  // A shape is needed for runs, whatever becomes of the proofs.
  const bool is_hard = topic != "shape" && topic != "asserts" && has_hard_product(whole);
  if (exhausted() || (is_hard && state.hard_failures >= kMaxHardFailures)) return state.undecided;
  if (!state.problem)
    state.problem.emplace(Z3Problem::Numbers::Integers, state.options.check_budget,
                          state.options.cancellation);
  Solution solution;
  try {
    const Term settled = settle_minima(formula, [&](Term other) {
      return solve(other.terms().truth(true), other, "minimum").answer == Answer::Impossible;
    });
    solution = state.settle({facts, settled, limit, whole->symbols}, effort);
  } catch (const TooComplex&) {
    solution.answer = Answer::Undecided;
    state.loaded = {};
  }
  const int64_t before = std::exchange(state.spent, state.spent_by_all());
  if (solution.answer == Answer::Undecided) state.wasted += state.spent - before;
  if (solution.answer == Answer::Undecided && is_hard) ++state.hard_failures;
  if (state.is_in_haste()) state.problem->make_haste();
  solution.was_hard = state.spent - before >= state.options.check_budget;
  if (!state.options.dump_prefix.empty()) state.dump(topic, solution.answer);
  return (state.known[key] = {std::move(solution), effort}).first;
}

std::optional<Valuation> Oracle::cheapest(Term formula, const std::vector<Term>& costs,
                                          bool* gave_up, Wide slack) const {
  const Solution* best = &solve(formula, "case");
  int undecided = 0;
  if (best->answer != Answer::Possible) return std::nullopt;
  for (const Term cost : costs) {
    // Small answers are the rule, so the search gallops up from the bottom before it bisects.
    Wide low = cost->range.low;
    Wide high = evaluate(cost, best->values).value_or(cost->range.high);
    // Z3 stops at a corner, so a value that outlasts a few steps is mostly the least.
    int misses = 0;
    for (Wide stride = 0; low < high; stride = std::min(stride * 4 + 1, high - low)) {
      if (slack > 0 && (high - low) * slack < high) break;
      const bool tests_top = misses == kMissesBeforeTop && slack == 0;
      const Wide limit = tests_top ? high - 1 : std::min(low + stride, low + (high - low - 1) / 2);
      const Solution& found = solver_->solve(facts_, formula, "smallest", cost <= limit);
      if (found.answer == Answer::Possible) {
        best = &found;
        high = evaluate(cost, found.values).value_or(limit);
        misses = tests_top ? misses + 1 : 0;
      } else if (found.answer == Answer::Undecided && ++undecided == kMaxUndecidedSteps) {
        if (gave_up != nullptr) *gave_up = true;
        return best->values;
      } else {
        if (!tests_top || found.answer == Answer::Impossible) low = limit + 1;
        ++misses;
      }
    }
    formula = formula && cost <= high;
  }
  return best->values;
}

}  // namespace croq::verifier
