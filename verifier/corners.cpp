#include "verifier/corners.h"

#include <algorithm>
#include <set>

namespace croq::verifier {
namespace {

constexpr size_t kMaxQuestions = 200;
constexpr size_t kMaxCorners = 6;

/// The conditions under which each part of the term that has two behaviours shows them.
void add_turns(Term term, Term guard, std::vector<std::pair<Term, Term>>& turns) {
  visit(term, [&](Term part) {
    const auto add = [&](Term turn) { turns.emplace_back(turn, guard); };
    if (part.is(Kind::Mod) && part[1].is_literal()) add(part[0] >= part[1]);
    if (part.is(Kind::Min)) {
      add(part[0] < part[1]);
      add(part[0] > part[1]);
    }
    if (part.is(Kind::Choice)) {
      add(part[0]);
      add(!part[0]);
    }
  });
}

/// Each with the guard under which it matters.
std::vector<std::pair<Term, Term>> turns_of(const ThreadClass& thread_class) {
  std::vector<std::pair<Term, Term>> turns;
  turns.reserve(thread_class.branches.size());
  for (const Term taken : thread_class.branches) turns.emplace_back(taken, taken);
  for (const Access& access : thread_class.accesses) {
    add_turns(access.place.flat, access.guard, turns);
    for (const Level& loop : access.point->loops) {
      if (!loop.trips.empty()) add_turns(loop.trips, access.point->guard, turns);
    }
  }
  return turns;
}

}  // namespace

std::vector<UnprovedObligation> corners_beyond(const Analysis& analysis,
                                               const std::vector<Scenario>& runs) {
  const SymbolicKernel& symbolic = analysis.symbolic();
  Terms& terms = analysis.symbolic().terms;
  std::vector<Term> reached;
  for (const Scenario& run : runs) {
    std::vector<Term> limits;
    for (const auto& [name, size] : run.shape) {
      const auto input = std::ranges::find(symbolic.inputs, name,
                                           [](const Input& one) { return one.symbol->name; });
      if (input != symbolic.inputs.end())
        limits.push_back(analysis.domain().lower(input->symbol) <= size);
    }
    reached.push_back(all_of(terms, limits));
  }
  const Term is_reached = any_of(terms, reached);
  std::vector<UnprovedObligation> corners;
  std::set<Term, Older> seen;
  analysis.symbolic().solver.begin_task();
  for (const ThreadClass* thread_class : analysis.trace().thread_classes()) {
    for (const auto& [turn, guard] : turns_of(*thread_class)) {
      if (seen.size() == kMaxQuestions || corners.size() == kMaxCorners) return corners;
      const Term happens = turn && guard;
      if (turn.is_true() || happens.is_false() || !seen.insert(turn).second ||
          !analysis.oracle().refutes(happens && is_reached, "range") ||
          analysis.oracle().solve(happens, "case", Effort::Quick).answer != Answer::Possible)
        continue;
      UnprovedObligation& corner = corners.emplace_back();
      corner = {{.claim = Claim::Value, .violation = happens}, Answer::Possible};
      if (thread_class->launch != nullptr)
        corner.obligation.blocks = {thread_class->launch->indices};
    }
  }
  return corners;
}

}  // namespace croq::verifier
