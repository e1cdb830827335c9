#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "support/cancellation.h"
#include "verifier/logic/rewrite.h"

namespace croq::verifier {

/// Z3's resource limit for one check, and for all the checks of one task. Unlike a clock they
/// give the same verdicts on every machine.
constexpr unsigned kDefaultCheckBudget = 400'000;
constexpr int64_t kDefaultTaskBudget = 10'000'000;

struct SolverOptions {
  unsigned check_budget = kDefaultCheckBudget;
  int64_t task_budget = kDefaultTaskBudget;
  /// Once it is due, a running check is interrupted and every new query is `Undecided`.
  Cancellation cancellation;
  /// When not empty, each query is written to a file whose path starts with this.
  std::string dump_prefix;
};

/// Ends tracing or a proof that was cancelled. As with any other limit, what remains is a gap.
class OutOfTime : public TooComplex {
 public:
  OutOfTime() : TooComplex("a kernel that takes longer than the time limit") {}
};

enum class Answer : uint8_t { Impossible, Possible, Undecided };

enum class Effort : uint8_t {
  /// Only `Impossible` is of use, so no model is sought.
  Refute,
  /// It makes a case smaller or a condition looser, and no verdict rests on it.
  Quick,
  Full,
};

struct Solution {
  Answer answer = Answer::Undecided;
  /// When possible: the symbols and calls of the query. Products are exact, but a call may have
  /// any value that its function's description allows.
  Valuation values;
  /// Whether it took at least the budget of one check.
  bool was_hard = false;
};

/// Decides formulas with Z3, which sees only linear arithmetic.
class Solver {
 public:
  explicit Solver(SolverOptions options);
  ~Solver();

  /// Whether `formula`, `facts` and any `limit` can hold together. `topic` names the query's file.
  /// Queries in a row that differ only in their limits share their work.
  const Solution& solve(Term facts, Term formula, std::string_view topic, Term limit = {});
  /// The same, with another effort than is usual for the topic.
  const Solution& solve(Term facts, Term formula, std::string_view topic, Term limit,
                        Effort effort);
  /// Renews the budget, so that a proof that spent it leaves some for choosing shapes.
  void begin_task();
  /// Once a function has gained axioms, what was possible may be no longer.
  void forget_models();
  /// For long work between queries. Throws `OutOfTime`.
  void throw_if_cancelled() const;

 private:
  /// Whether the budget or the time has run out, after which every answer is `Undecided`.
  bool exhausted() const;
  struct State;
  std::unique_ptr<State> state_;
};

/// A solver, and the facts under which it is asked.
class Oracle {
 public:
  Oracle(Solver& solver, Term facts) : solver_(&solver), facts_(facts) {}

  const Solution& solve(Term formula, std::string_view topic) const {
    return solver_->solve(facts_, formula, topic);
  }
  const Solution& solve(Term formula, std::string_view topic, Effort effort) const {
    return solver_->solve(facts_, formula, topic, {}, effort);
  }
  bool refutes(Term formula, std::string_view topic) const {
    return solve(formula, topic).answer == Answer::Impossible;
  }
  bool finds(Term formula, std::string_view topic) const {
    return solve(formula, topic).answer == Answer::Possible;
  }
  Term facts() const { return facts_; }
  void forget_models() const { solver_->forget_models(); }
  void throw_if_cancelled() const { solver_->throw_if_cancelled(); }
  /// A solution that makes each cost in turn as small as the solver can, given the earlier ones.
  /// The costs must be bounded below. Sets `gave_up` if the solver could not get them lower.
  /// With `slack`, a cost may stay above the least by one part in so many.
  std::optional<Valuation> cheapest(Term formula, const std::vector<Term>& costs,
                                    bool* gave_up = nullptr, Wide slack = 0) const;

 private:
  Solver* solver_;
  Term facts_;
};

}  // namespace croq::verifier
