#include "verifier/logic/z3_problem.h"

#include <z3++.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "verifier/logic/interrupter.h"

namespace croq::verifier {
namespace {

/// Axioms and the steps of sums can mention further calls; this bounds how far they are followed.
constexpr int kMaxUnfolding = 3;
/// Up to this many products are related to each other before any model asks for it.
constexpr size_t kMaxEagerProducts = 10;
/// Charged for each check on top of Z3's own count, so that many tiny queries also end.
constexpr int64_t kCheckOverhead = 500;

// Z3's two engines for arithmetic. The first is quicker on small problems and is asked first; the
// second is far better at remainders.
constexpr unsigned kSimplex = 2;
constexpr unsigned kCuts = 6;
/// The second does not count all its work. This is well beyond what its budget normally takes.
constexpr unsigned kWatchdogMilliseconds = 2'000;
/// Of the second, on one problem. Each round of lemmas brings larger numbers, and makes it slower.
constexpr int kMaxHardChecks = 3;
/// After so many problems that it could not settle, a kernel is taken to be beyond it.
constexpr int kMaxHardFailures = 3;
constexpr int kMaxCongruenceRounds = 16;
constexpr unsigned kHaste = 24;

Wide parse(const char* digits) {
  const bool negative = *digits == '-';
  Wide value = 0;
  for (digits += negative ? 1 : 0; *digits != '\0'; ++digits) {
    value = std::min(value * 10 + (*digits - '0'), kUnbounded);
  }
  return negative ? -value : value;
}

}  // namespace

bool is_hard_quotient(Term term) {
  const bool divides = term.is(Kind::Div) || term.is(Kind::Mod);
  return divides && !term[1].is_literal() && !term.depends_only_on_shape();
}

class Z3Problem::Encoder {
 public:
  Encoder(Numbers numbers, unsigned check_budget, const Cancellation& cancellation)
      : is_relaxed_(numbers == Numbers::Reals || numbers == Numbers::Ladders),
        has_bare_products_(numbers == Numbers::Opaque || numbers == Numbers::Ladders),
        is_opaque_(numbers == Numbers::Opaque),
        check_budget_(check_budget),
        interrupter_(cancellation),
        solver_(make_solver(kSimplex,
                            numbers == Numbers::Integers ? check_budget / 4 + 1 : check_budget)) {
    solver_.push();
  }

  void clear(bool thorough) {
    thorough_ = thorough;
    solver_.pop();
    solver_.push();
    defined_.clear();
    asserted_.clear();
    leaves_.clear();
    sums_.clear();
    calls_.clear();
    outer_calls_.clear();
    hard_checks_ = 0;
    has_run_out = false;
    model = {};
    limit_ = {};
  }

  void make_haste() { solver_.set("rlimit", check_budget_ / kHaste + 1); }

  void set_limit(Term limit) {
    define(limit, 0);
    limit_ = limit;
    has_run_out = false;
  }

  void add(Term formula, int unfolding) {
    if (formula.is_true() || !asserted_.insert(formula->id).second) return;
    define(formula, unfolding);
    solver_.add(encode(formula));
  }

  void add(Term formula) {
    add(formula, 0);
    add_outer_axioms(formula, /*may_extend=*/true);
  }

  void add_outer_axioms(Term formula, bool may_extend) {
    if (!formula->has_calls) return;
    visit(formula, [&](Term part) {
      const Function* function = part->function;
      if (function == nullptr || function->outer_axiom.empty() ||
          !outer_calls_.insert(part->id).second)
        return;
      const Term axiom = Substitution(function->parameters, part->operands)(function->outer_axiom);
      add(axiom, 1);
      if (function->extends_query && may_extend) add_outer_axioms(axiom, /*may_extend=*/false);
    });
  }

  void declare(Term symbol) { define(symbol, 0); }

  Answer check_with(Term extra) {
    // It makes the problem another one, and mostly an easier one.
    if (!extra.empty()) hard_checks_ = 0;
    if (!limit_.empty()) extra = extra.empty() ? limit_ : extra && limit_;
    if (!extra.empty()) define(extra, 0);
    for (int round = 0; round < kMaxCongruenceRounds; ++round) {
      if (!extra.empty()) {
        solver_.push();
        solver_.add(encode(extra));
      }
      const Answer answer = check();
      if (!extra.empty()) solver_.pop();
      if (answer != Answer::Possible || !add_congruences()) return answer;
    }
    return Answer::Undecided;
  }

  bool calls_are_variables() const { return !is_relaxed_ && !is_opaque_; }

  /// Each call is a variable of its own, since Z3 is slow to combine functions with arithmetic.
  /// This ties together those of a function to which the model gives two values at one point.
  bool add_congruences() {
    if (!calls_are_variables()) return false;
    std::map<std::pair<const Function*, std::vector<Wide>>, Term> points;
    std::vector<const Function*> broken;
    std::vector<Term> calls;
    for (const Term call : leaves_) {
      if (!call.is(Kind::Call)) continue;
      calls.push_back(call);
      std::vector<Wide> arguments;
      for (const Term operand : call->operands) arguments.push_back(relaxed_value(model, operand));
      const Term first = points.try_emplace({call->function, arguments}, call).first->second;
      if (model.values.at(first) != model.values.at(call)) broken.push_back(call->function);
    }
    for (size_t second = 0; second < calls.size(); ++second) {
      const Term b = calls[second];
      if (std::ranges::count(broken, b->function) == 0) continue;
      for (size_t first = 0; first < second; ++first) {
        const Term a = calls[first];
        if (a->function != b->function) continue;
        const Term same = pairwise_equal(a.terms(), a->operands, b->operands);
        if (same.is_false()) continue;
        solver_.add(!use(same, kMaxUnfolding) ||
                    (encode(a) <= encode(b) && encode(a) >= encode(b)));
      }
    }
    return !broken.empty();
  }

  Answer check() {
    ++checks_;
    if (hard_checks_ == 0) {
      const Answer answer = ask(solver_);
      has_run_out |= answer == Answer::Undecided;
      if (answer != Answer::Undecided || !thorough_) return answer;
    }
    if (hard_checks_ == kMaxHardChecks || hard_failures_ == kMaxHardFailures)
      return Answer::Undecided;
    ++hard_checks_;
    z3::solver second = make_solver(kCuts, check_budget_);
    for (const z3::expr& assertion : solver_.assertions()) second.add(assertion);
    const Answer answer = ask(second);
    if (answer == Answer::Undecided || hard_checks_ == kMaxHardChecks)
      hard_failures_ += answer != Answer::Impossible ? 1 : 0;
    return answer;
  }

  Answer ask(z3::solver& solver) {
    z3::check_result result = z3::unknown;
    if (!interrupter_.run([&] { result = solver.check(); },
                          [&] { Z3_solver_interrupt(context_, solver); })) {
      return Answer::Undecided;
    }
    if (result != z3::sat) return result == z3::unsat ? Answer::Impossible : Answer::Undecided;
    const z3::model found = solver.get_model();
    for (const Term leaf : leaves_) {
      z3::expr exact = encode(leaf);
      if (is_relaxed_)
        exact = {context_, Z3_mk_real2int(context_, exact + context_.real_val(1, 2))};
      const z3::expr value = found.eval(exact, /*model_completion=*/true);
      if (!value.is_numeral()) return Answer::Undecided;
      model.values[leaf] = parse(Z3_get_numeral_string(context_, value));
    }
    return Answer::Possible;
  }

  int64_t spent() const {
    const z3::stats statistics = solver_.statistics();
    int64_t used = checks_ * kCheckOverhead;
    for (unsigned nth = 0; nth < statistics.size(); ++nth) {
      if (statistics.key(nth) != "rlimit count") continue;
      used += statistics.is_uint(nth) ? statistics.uint_value(nth)
                                      : static_cast<int64_t>(statistics.double_value(nth));
    }
    return used;
  }

  std::string to_smtlib() {
    solver_.push();
    if (!limit_.empty()) solver_.add(encode(limit_));
    std::string text = solver_.to_smt2();
    solver_.pop();
    return text;
  }

  Relaxation model;
  bool has_run_out = false;

 private:
  z3::solver make_solver(unsigned engine, unsigned budget) {
    z3::solver solver(context_, z3::solver::simple());
    z3::params parameters(context_);
    parameters.set("rlimit", budget);
    parameters.set("ctrl_c", false);
    parameters.set("relevancy", 0U);
    parameters.set("arith.solver", engine);
    if (engine == kCuts) parameters.set("timeout", kWatchdogMilliseconds);
    solver.set(parameters);
    return solver;
  }

  z3::expr number(Wide value) {
    return {context_, Z3_mk_numeral(context_, to_string(value).c_str(), sort())};
  }

  z3::sort sort() { return is_relaxed_ ? context_.real_sort() : context_.int_sort(); }

  z3::expr encode(Term term) {
    if (const auto known = encoded_.find(term->id); known != encoded_.end()) return known->second;
    return encoded_.emplace(term->id, translate(term)).first->second;
  }

  z3::expr variable(const std::string& name, Term term) {
    return context_.constant((name + "!" + std::to_string(term->id)).c_str(), sort());
  }

  z3::expr apply(const std::string& function, const z3::expr_vector& operands) {
    z3::sort_vector domain(context_);
    for (unsigned nth = 0; nth < operands.size(); ++nth) domain.push_back(sort());
    return context_.function(function.c_str(), domain, sort())(operands);
  }

  bool is_hidden(Term term) const {
    const bool compares = term.is(Kind::AtMostZero) || term.is(Kind::IsZero);
    return is_opaque_ && compares && !term->has_calls && contains(term, is_hard_quotient);
  }

  /// A comparison as a function of its symbols. Those that differ only in their symbols share it.
  z3::expr hide(Term comparison) {
    Substitution general;
    z3::expr_vector arguments(context_);
    for (const Term symbol : comparison->symbols) {
      if (symbol->sort == Sort::Shape) continue;
      general.bind(symbol, symbol.terms().parameter(arguments.size()));
      arguments.push_back(encode(symbol));
    }
    return apply("holds!" + std::to_string(general(comparison)->id), arguments) > 0;
  }

  z3::expr translate(Term term) {
    if (is_hidden(term)) return hide(term);
    z3::expr_vector operands(context_);
    for (const Term operand : term->operands) operands.push_back(encode(operand));
    switch (term->kind) {
      case Kind::Linear: {
        z3::expr_vector parts(context_);
        for (unsigned nth = 0; nth < operands.size(); ++nth) {
          parts.push_back(number(term->coefficients[nth]) * operands[static_cast<int>(nth)]);
        }
        parts.push_back(number(term->constant));
        return parts.size() == 1 ? parts[0] : z3::sum(parts);
      }
      case Kind::Product: return variable("product", term);
      case Kind::Symbol: return variable(term->name, term);
      case Kind::Div: return variable("quotient", term);
      case Kind::Mod: return variable("remainder", term);
      case Kind::Min: return variable("least", term);
      case Kind::Choice: return variable("choice", term);
      case Kind::Call:
        return calls_are_variables() ? variable(term->function->name, term)
                                     : apply(term->function->name, operands);
      case Kind::AtMostZero: return operands[0] <= 0;
      case Kind::IsZero: return operands[0] <= 0 && operands[0] >= 0;
      case Kind::And: return operands.empty() ? context_.bool_val(true) : z3::mk_and(operands);
      case Kind::Not: return !operands[0];
    }
    return context_.bool_val(true);
  }

  /// The encoding of a term whose atoms may be new.
  z3::expr use(Term term, int unfolding) {
    define(term, unfolding);
    return encode(term);
  }

  void define(Term term, int unfolding) {
    if (!defined_.insert(term->id).second) return;
    const bool hides = is_hidden(term);
    for (const Term part : hides ? term->symbols : term->operands) define(part, unfolding);
    if (is_relaxed_ && (term.is(Kind::AtMostZero) || term.is(Kind::IsZero))) {
      // The one thing that is kept of the integers: nothing lies between 0 and 1.
      const z3::expr value = encode(term[0]);
      solver_.add(value <= 0 || value >= 1);
      if (term.is(Kind::IsZero)) solver_.add(value >= 0 || value <= -1);
    }
    if (term.is_formula()) return;
    if (term.is(Kind::Linear)) {
      const auto is_product = [](Term monomial) { return monomial.is(Kind::Product); };
      if (std::any_of(term->operands.begin(), term->operands.end(), is_product)) {
        model.polynomials.push_back(term);
      } else if (term->operands.size() > 1) {
        model.sums.push_back(term);
      }
      return;
    }
    leaves_.push_back(term);
    // As terms, these bounds would fold to true.
    const z3::expr self = encode(term);
    if (term->range.low > -kUnbounded) solver_.add(self >= number(term->range.low));
    if (term->range.high < kUnbounded) solver_.add(self <= number(term->range.high));
    if (!has_bare_products_ || !term.is(Kind::Product)) define_atom(term, self, unfolding);
  }

  void define_atom(Term term, const z3::expr& self, int unfolding) {
    const auto is = [&](const z3::expr& value) { return self <= value && self >= value; };
    if (term.is(Kind::Product)) {
      const std::vector<Term> earlier = model.products;
      model.products.push_back(term);
      for (size_t nth = 0; nth < earlier.size() && earlier.size() < kMaxEagerProducts; ++nth) {
        add(product_order(earlier[nth], term), unfolding);
      }
      for (const Term bound : envelope_of(term)) add(bound, unfolding);
    } else if (term.is(Kind::Div)) {
      const z3::expr rest = use(term[0] - term * term[1], unfolding);
      solver_.add(rest >= 0 &&
                  (is_relaxed_ ? rest <= encode(term[1]) - 1 : rest < encode(term[1])));
    } else if (term.is(Kind::Mod)) {
      solver_.add(is(use(term[0] - term[0] / term[1] * term[1], unfolding)));
    } else if (term.is(Kind::Min)) {
      const z3::expr a = encode(term[0]);
      const z3::expr b = encode(term[1]);
      solver_.add(self <= a && self <= b && (self >= a || self >= b));
    } else if (term.is(Kind::Choice)) {
      solver_.add(z3::ite(encode(term[0]), is(encode(term[1])), is(encode(term[2]))));
    } else if (term.is(Kind::Call) && unfolding < kMaxUnfolding) {
      define_call(term, unfolding + 1);
    }
  }

  void relate(Term call, Term other) {
    for (const Function::PairAxiom& axiom : call->function->pair_axioms) {
      if (axiom.other != other->function) continue;
      Term& instance = instances_[{axiom.formula->id, call->id, other->id}];
      if (instance.empty()) {
        Substitution arguments(call->function->parameters, call->operands);
        for (size_t nth = 0; nth < other->operands.size(); ++nth)
          arguments.bind(axiom.other_parameters[nth], other[nth]);
        instance = arguments(axiom.formula);
      }
      // Pairs of the calls that this brings would be too many.
      add(instance, kMaxUnfolding);
    }
  }

  void define_call(Term call, int unfolding) {
    const Function& function = *call->function;
    if (!function.axiom.empty()) {
      const Substitution arguments(function.parameters, call->operands);
      add(!arguments.in_range(call.terms()) || arguments(function.axiom), unfolding);
    }
    const std::vector<Term> others = calls_;
    calls_.push_back(call);
    for (const Term other : others) {
      relate(call, other);
      relate(other, call);
    }
    if (function.summand.empty()) return;
    const std::vector<Term> earlier = sums_;
    sums_.push_back(call);
    add(sum_basics(call), unfolding);
    for (const Term other : earlier) {
      if (other->function != &function) continue;
      add(sum_order(other, call), unfolding);
      add(sum_order(call, other), unfolding);
    }
  }

  const bool is_relaxed_;
  const bool has_bare_products_;
  const bool is_opaque_;
  const unsigned check_budget_;
  Interrupter interrupter_;
  z3::context context_;
  z3::solver solver_;
  std::unordered_map<uint32_t, z3::expr> encoded_;
  std::unordered_set<uint32_t> defined_;
  std::unordered_set<uint32_t> asserted_;
  /// Of pair axioms, by axiom and calls. Most queries need the same ones.
  std::map<std::array<uint32_t, 3>, Term> instances_;
  std::vector<Term> leaves_;
  std::vector<Term> sums_;
  std::vector<Term> calls_;
  std::unordered_set<uint32_t> outer_calls_;
  Term limit_;
  int64_t checks_ = 0;
  bool thorough_ = true;
  int hard_checks_ = 0;
  int hard_failures_ = 0;
};

Z3Problem::Z3Problem(Numbers numbers, unsigned check_budget, const Cancellation& cancellation)
    : encoder_(std::make_unique<Encoder>(numbers, check_budget, cancellation)) {}
Z3Problem::~Z3Problem() = default;

void Z3Problem::clear(bool thorough) { encoder_->clear(thorough); }
void Z3Problem::make_haste() { encoder_->make_haste(); }
void Z3Problem::add(Term formula) { encoder_->add(formula); }
void Z3Problem::declare(Term symbol) { encoder_->declare(symbol); }
void Z3Problem::set_limit(Term limit) { encoder_->set_limit(limit); }
Answer Z3Problem::check() { return encoder_->check_with({}); }
Answer Z3Problem::check_with(Term extra) { return encoder_->check_with(extra); }
const Relaxation& Z3Problem::model() const { return encoder_->model; }
bool Z3Problem::has_run_out() const { return encoder_->has_run_out; }
int64_t Z3Problem::spent() const { return encoder_->spent(); }
std::string Z3Problem::to_smtlib() const { return encoder_->to_smtlib(); }

}  // namespace croq::verifier
