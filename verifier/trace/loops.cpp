// Loop summaries: a loop is traced once, for a symbolic iteration, whatever its trip count.
//
// A trial run of its body, with a symbol for each variable that it carries, suggests what those
// variables are at each iteration and when the loop is left. The body is then run in earnest from
// the suggested values. A short loop whose variables have no closed form is unrolled instead.
//
// The trial takes liberties, and nothing that it suggests is trusted. `Claim::Summary` obligations
// make an induction of it: the suggestion holds before the first iteration, each iteration takes it
// to the next, and the loop is left where expected. While one of them is unproved, so is every
// property. A variable with no closed form is an unknown function of the iteration, limited only by
// its invariant, so the trace allows every real execution and perhaps more.
//
// What it can miss: facts that are neither a closed form nor a simple bound, such as a relation
// between two counters that data steers. An obligation that needs one stays unproved, and its
// counterexample may not be real, which is why each is replayed.

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "ir/analysis/effects.h"
#include "ir/query.h"
#include "ir/walk.h"
#include "support/codes/fault.h"
#include "verifier/trace/recurrence.h"
#include "verifier/trace/tracer.h"

namespace croq::verifier {
namespace {

constexpr int kMaxUnrolledTrips = 32;
constexpr int kMaxUnrolledCopies = 256;
/// Stands in for the trip count of a `While`. Any counter has wrapped by then.
constexpr Wide kEndless = Wide{1} << 65;

}  // namespace

class LoopTracer {
 public:
  LoopTracer(Tracer& tracer, const LoopForm& form)
      : t_(tracer),
        terms_(tracer.terms_),
        form_(form),
        outer_(tracer.at_),
        entry_(tracer.state_),
        stmt_(tracer.stmt_),
        trips_(form.trips.empty() ? terms_.literal(kEndless) : form.trips) {}

  void run() {
    if (trips_->range.high <= 0) return;
    survey();
    if (trips_.is_literal(1)) return unroll(1);
    if (!carried_.empty() || may_leave_) probe();
    const bool opaque = std::any_of(carried_.begin(), carried_.end(),
                                    [](const Carried& variable) { return !variable.form; });
    if (opaque || shifts_ || form_.trips.empty()) {
      if (const int count = literal_trips(); count > 0) return unroll(count);
    }
    summarise();
  }

 private:
  /// A variable that matters and keeps its value from one iteration to the next.
  struct Carried {
    ir::VariableId id;
    Recurrence recurrence;
    ClosedForm form;
    /// Without a closed form: a formula over the trial's symbols, if one is needed.
    Term invariant;
  };

  /// What one run of the body ends with.
  struct Outcome {
    /// The variables for the next iteration, and for after the loop if this is the last.
    Bindings next;
    Bindings last;
    Term breaks;
    Term exits;
    std::vector<Jump> jumps;
  };

  void survey() {
    may_leave_ = form_.trips.empty();
    std::set<ir::VariableId> assigned;
    const auto look = [&](ir::StmtId, const ir::Stmt& stmt) {
      const auto defined = ir::operands_of(stmt).defined;
      assigned.insert(defined.begin(), defined.end());
      const ir::Jump jump = ir::effects_of(stmt).jump;
      may_leave_ |= jump != ir::Jump::None && jump != ir::Jump::Continue;
      ir::walk_exprs(t_.kernel_, stmt, [&](ir::ExprId, const ir::Expr& expr) {
        shifts_ |= (expr.op == ir::Op::ShiftLeft || expr.op == ir::Op::ShiftRight) &&
                   !ir::literal_value(t_.kernel_, expr.operands[1]);
      });
    };
    ir::walk(t_.kernel_, {stmt_}, look);
    for (const ir::VariableId id : assigned) {
      if (t_.flow_.is_local_to(id, stmt_)) {
        locals_.push_back(id);
      } else if (t_.flow_.of(id) == Reach::Nothing || ir::is_float(t_.kernel_[id].type) ||
                 initial(id).value.term.empty()) {
        untracked_.push_back(id);
      } else {
        carried_.push_back({.id = id});
      }
    }
  }

  const Binding& initial(ir::VariableId id) const { return entry_.bindings[id.index()]; }

  void restore() {
    t_.at_ = outer_;
    t_.state_ = entry_;
    t_.stmt_ = stmt_;
  }

  void forget() {
    for (const auto* list : {&locals_, &untracked_}) {
      for (const ir::VariableId id : *list) t_.binding(id) = t_.garbage(id, initial(id).unset);
    }
  }

  Term new_iteration() const {
    const Sort sort =
        outer_.thread_class->launch == nullptr ? Sort::HostIteration : Sort::Iteration;
    return terms_.symbol("iteration", sort, {0, trips_->range.high - 1}, trips_);
  }

  void enter(Term iteration) {
    t_.at_.loops.push_back({stmt_, iteration, trips_});
    t_.at_.domain = t_.at_.domain && iteration < trips_;
  }

  Outcome run_body(Term iteration) {
    t_.throw_if_cancelled();
    auto outer_breaks = std::exchange(t_.breaks_, {});
    auto outer_continues = std::exchange(t_.continues_, {});
    const Term at_start = t_.when();
    form_.body(iteration);
    Outcome outcome{.next = t_.state_.bindings, .breaks = terms_.truth(false)};
    for (const Jump& jump : t_.continues_) {
      t_.merge(assuming(at_start, jump.when), jump.bindings, outcome.next);
    }
    outcome.last = outcome.next;
    for (const Jump& jump : t_.breaks_) {
      const Term taken = assuming(at_start, jump.when);
      t_.merge(taken, jump.bindings, outcome.last);
      outcome.breaks = outcome.breaks || taken;
    }
    outcome.exits = !assuming(at_start, t_.state_.alive);
    outcome.jumps = std::exchange(t_.breaks_, std::move(outer_breaks));
    t_.continues_ = std::move(outer_continues);
    return outcome;
  }

  void probe() {
    trial_ = new_iteration();
    enter(trial_);
    t_.at_.probing = true;
    forget();
    for (Carried& variable : carried_) {
      const Term value = initial(variable.id).value.term;
      // Most counters never go below zero, and their quotients are simpler for knowing it.
      Range range = range_of(t_.kernel_[variable.id].type);
      if (value->range.low >= 0) range.low = std::max<Wide>(range.low, 0);
      variable.recurrence = {.start = terms_.symbol("start", Sort::Other, range), .initial = value};
      t_.binding(variable.id).value = t_.exact(variable.recurrence.start);
    }
    const Term entered = t_.guard();
    const Outcome outcome = run_body(trial_);
    restore();

    std::vector<Recurrence> recurrences;
    for (Carried& variable : carried_) {
      const Term next = outcome.next[variable.id.index()].value.term;
      variable.recurrence.next = next.empty() ? anything(variable.id) : next;
      recurrences.push_back(variable.recurrence);
    }
    const std::vector<ClosedForm> forms = closed_forms(recurrences, trial_);
    for (size_t nth = 0; nth < forms.size(); ++nth) {
      carried_[nth].form = forms[nth];
      if (forms[nth]) solved_.bind(recurrences[nth].start, forms[nth](trial_));
    }
    leaves_ = solved_(outcome.breaks || outcome.exits);
    goes_on_ = entered && !leaves_;
  }

  Term anything(ir::VariableId id) const {
    return terms_.symbol("anything", Sort::Other, range_of(t_.kernel_[id].type));
  }

  /// How often the body starts, if that is a literal small enough to unroll; otherwise 0.
  int literal_trips() {
    const int most = std::min(kMaxUnrolledTrips, kMaxUnrolledCopies / outer_.copies);
    if (!form_.trips.empty()) {
      return trips_.is_literal() && trips_->constant <= most ? static_cast<int>(trips_->constant)
                                                             : 0;
    }
    int count = 0;
    Term leaves = terms_.truth(false);
    t_.at_.probing = true;
    t_.at_.copies = kMaxUnrolledCopies;
    while (leaves.is_false() && count <= most) leaves = unroll_once(count++);
    restore();
    return leaves.is_true() ? count : 0;
  }

  /// Returns the condition under which the loop ends here.
  Term unroll_once(int count) {
    const Term running = t_.state_.running;
    t_.at_.loops.push_back({stmt_, terms_.literal(count), Term()});
    const Outcome outcome = run_body(terms_.literal(count));
    t_.at_.loops.pop_back();
    Bindings after = outcome.last;
    if (count > 0) t_.merge(!assuming(entry_.running, running), stopped_, after);
    stopped_ = after;
    t_.state_.bindings = outcome.next;
    t_.state_.running = running && !outcome.breaks;
    return outcome.breaks || outcome.exits;
  }

  void unroll(int count) {
    t_.at_.copies *= count;
    Term leaves = terms_.truth(false);
    for (int nth = 0; nth < count && !leaves.is_true(); ++nth) leaves = unroll_once(nth);
    if (form_.trips.empty() && !leaves.is_true()) throw TooComplex();
    t_.at_ = outer_;
    t_.state_.bindings = stopped_;
    t_.state_.running = entry_.running;
  }

  void find_invariants() {
    std::vector<Carried*> wanted;
    // The trial took signs for granted, which an invariant must state.
    Substitution widened;
    for (Carried& variable : carried_) {
      if (variable.form || t_.flow_.of(variable.id) != Reach::Index) continue;
      wanted.push_back(&variable);
      widened.bind(variable.recurrence.start, anything(variable.id));
    }
    if (wanted.empty() || outer_.probing) return;
    std::vector<Recurrence> recurrences;
    for (Carried* variable : wanted) {
      Recurrence& own = variable->recurrence;
      own = {widened(own.start), widened(solved_(own.next)), own.initial};
      recurrences.push_back(own);
    }
    std::vector<Term> limits;
    if (!form_.end.empty()) limits.push_back(form_.end);
    for (const auto& [id, value] : t_.setting_.values) limits.push_back(value);
    for (const Recurrence& variable : recurrences) limits.push_back(variable.initial);
    const std::vector<Term> found =
        invariants(t_.oracle_, recurrences, trial_, t_.guard(), widened(goes_on_), limits);
    for (size_t nth = 0; nth < wanted.size(); ++nth) wanted[nth]->invariant = found[nth];
  }

  Term invariant_at(const Carried& variable, Term value, Term count) const {
    if (variable.invariant.empty()) return terms_.truth(true);
    return Substitution({variable.recurrence.start, trial_}, {value, count})(variable.invariant);
  }

  /// The values of a variable that has no closed form, as a function of the iteration.
  ClosedForm unknown_values(const Carried& variable) const {
    if (outer_.probing) return [this, id = variable.id](Term) { return anything(id); };
    const ir::Variable& declared = t_.kernel_[variable.id];
    Function& function = terms_.function(declared.name, range_of(declared.type));
    std::vector<Term> context = t_.context();
    std::erase_if(context, [](Term argument) { return !argument.is(Kind::Symbol); });
    const Term count = terms_.symbol("count", Sort::Other, {0, kUnbounded});
    function.parameters = context;
    function.parameters.push_back(count);
    const Term call = terms_.call(function, function.parameters);
    function.axiom =
        !t_.guard() || initial(variable.id).value.overflowed || invariant_at(variable, call, count);
    return [&function, context](Term at) {
      std::vector<Term> arguments = context;
      arguments.push_back(at);
      return at.terms().call(function, arguments);
    };
  }

  void require_summary(const Carried& variable, Term goal) const {
    t_.require(Claim::Summary, t_.here(), goal,
               fmt::format("`{}` follows the pattern found for it in this loop",
                           t_.kernel_[variable.id].name));
  }

  /// Whether the loop's own condition reads it, so that an overflow changes where the loop ends.
  bool ends_while(ir::VariableId id) const {
    bool found = false;
    if (!form_.trips.empty()) return found;
    ir::walk_exprs(t_.kernel_, t_.kernel_[stmt_],
                   [&](ir::ExprId, const ir::Expr& expr) { found = found || expr.variable == id; });
    return found;
  }

  void check_step(const Carried& variable, const Value& next, Term count) const {
    if (!variable.form && t_.flow_.of(variable.id) != Reach::Index) return;
    const Term tainted = initial(variable.id).value.overflowed;
    t_.require(Claim::Overflow, t_.here(), !next.overflowed || tainted,
               fmt::format("`{}` fits in 32 bits", t_.kernel_[variable.id].name),
               variable.form && ends_while(variable.id) ? &codes::kIndexOverflow : nullptr);
    if (next.term.empty()) return require_summary(variable, terms_.truth(false));
    require_summary(variable, variable.form ? equal(next.term, variable.form(count))
                                            : invariant_at(variable, next.term, count));
  }

  void summarise() {
    // The last iteration that starts: exact if the loop is left at a known one or not at all.
    const Term first_leave = may_leave_ ? first_iteration(leaves_, trial_) : Term();
    const bool leaves_unseen = may_leave_ && first_leave.empty() && !leaves_.is_false();
    if (!first_leave.empty()) trips_ = min(trips_, first_leave + 1);
    if (form_.trips.empty() && first_leave.empty()) {
      t_.add_gap(Property::Deadlock, "whether this loop ends");
    }
    if (form_.trips.empty() && !first_leave.empty())
      t_.require(Claim::Summary, t_.here(), first_leave < kEndless, "this loop ends");
    Term last = trips_ - 1;
    if (leaves_unseen) last = min(last, t_.unknown({0, kEndless}, Unknown::LastIteration));
    find_invariants();

    std::vector<ClosedForm> values;
    for (const Carried& variable : carried_) {
      values.push_back(variable.form ? variable.form : unknown_values(variable));
      const Term zero = terms_.literal(0);
      const Term before = initial(variable.id).value.term;
      require_summary(variable, variable.form ? equal(variable.form(zero), before)
                                              : invariant_at(variable, before, zero));
    }

    const Term iteration = new_iteration();
    enter(iteration);
    if (leaves_unseen) t_.at_.path = t_.at_.path && iteration <= last;
    forget();
    for (size_t nth = 0; nth < carried_.size(); ++nth) {
      t_.binding(carried_[nth].id).value.term = values[nth](iteration);
    }
    begin_carries(iteration);
    const Outcome outcome = run_body(iteration);
    t_.state_.running = entry_.running;
    t_.state_.alive = entry_.alive;
    const Term leaves = outcome.breaks || outcome.exits;
    if (!leaves_unseen) {
      const Term expected = first_leave.empty() ? terms_.truth(false) : iteration >= first_leave;
      t_.require(Claim::Summary, t_.here(), equal(leaves, expected),
                 "this loop ends where it was expected to");
    }
    t_.under(!leaves, [&] {
      for (const Carried& variable : carried_) {
        check_step(variable, outcome.next[variable.id.index()].value, iteration + 1);
      }
    });
    restore();
    const Substitution at_last(iteration, max(last, 0));
    finish(outcome, at_last, values);
    end_carries(outcome, at_last);
  }

  void begin_carries(Term iteration) {
    if (!t_.follows_values()) return;
    std::vector<ir::VariableId> variables = untracked_;
    for (const Carried& variable : carried_) {
      t_.binding(variable.id).datum = nullptr;
      if (!variable.form) variables.push_back(variable.id);
    }
    std::vector<Term> outer = t_.context();
    std::erase_if(outer, [&](Term one) { return one == iteration || !one.is(Kind::Symbol); });
    for (const ir::VariableId id : variables) {
      Carry& carry = t_.trace_.data.add(Carry{.initial = t_.datum_of(id, initial(id)),
                                              .iteration = iteration,
                                              .symbols = outer,
                                              .loop = t_.here()});
      carries_[id] = &carry;
      t_.binding(id).datum = t_.trace_.data.carried(carry, iteration, t_.kernel_[id].type);
    }
  }

  void end_carries(const Outcome& outcome, const Substitution& at_last) {
    Data& data = t_.trace_.data;
    for (const auto& [id, carry] : carries_) {
      const ir::Type type = t_.kernel_[id].type;
      carry->next = t_.datum_of(id, outcome.next[id.index()]);
      const auto is_unchanged = [&, own = carry, nth = id.index()](const Jump& jump) {
        const Datum* left = jump.bindings[nth].datum;
        return left != nullptr && left->carry == own && left->term == own->iteration;
      };
      const Datum*& after = t_.binding(id).datum;
      if (outcome.breaks.is_false()) {
        after = data.carried(*carry, trips_, type);
      } else if (form_.trips.empty() && std::ranges::all_of(outcome.jumps, is_unchanged)) {
        after = data.carried(*carry, at_last(carry->iteration), type);
      } else {
        const Datum* last = t_.datum_of(id, outcome.last[id.index()]);
        after = data.select(trips_ > 0, data.at(last, at_last), carry->initial);
      }
    }
  }

  void finish(const Outcome& outcome, const Substitution& at_last,
              const std::vector<ClosedForm>& values) {
    const Term ran = trips_ > 0;
    const auto after = [&](ir::VariableId id) {
      const Binding& end = outcome.last[id.index()];
      const Binding& before = initial(id);
      const bool known = !end.value.term.empty() && !before.value.term.empty();
      return Binding{{known ? choose(ran, at_last(end.value.term), before.value.term) : Term(),
                      choose(ran, at_last(end.value.overflowed), before.value.overflowed)},
                     choose(ran, at_last(end.unset), before.unset)};
    };
    forget();
    for (const ir::VariableId id : untracked_) t_.binding(id) = after(id);
    for (size_t nth = 0; nth < carried_.size(); ++nth) {
      const Carried& variable = carried_[nth];
      Binding result = after(variable.id);
      const bool checked = variable.form || !variable.invariant.empty();
      if (checked && outcome.breaks.is_false()) {
        result.value = {values[nth](trips_), initial(variable.id).value.overflowed};
      }
      t_.binding(variable.id) = result;
    }
    t_.state_.alive = entry_.alive && !(ran && at_last(outcome.exits));
  }

  Tracer& t_;
  Terms& terms_;
  const LoopForm& form_;
  const Tracer::Position outer_;
  const ThreadState entry_;
  const ir::StmtId stmt_;
  Term trips_;

  std::vector<Carried> carried_;
  std::vector<ir::VariableId> locals_;
  std::vector<ir::VariableId> untracked_;
  std::map<ir::VariableId, Carry*> carries_;
  bool may_leave_ = false;
  bool shifts_ = false;

  // From the trial run.
  Term trial_;
  Substitution solved_;
  Term leaves_;
  Term goes_on_;

  /// While unrolling: the variables after the loop, were it to have no further iteration.
  Bindings stopped_;
};

void Tracer::trace_loop(const LoopForm& form) { LoopTracer(*this, form).run(); }

}  // namespace croq::verifier
