#pragma once

#include <vector>

#include "verifier/trace/trace.h"

namespace croq::verifier {

/// One execution of a point: values for its block, thread and iterations. With no names given, the
/// point's own symbols stand for any execution.
struct Instance {
  const Point* point = nullptr;
  Substitution names;

  Term operator()(Term term) const { return names(term); }
  const ThreadClass& thread_class() const { return *point->thread_class; }
  Terms& terms() const { return point->guard.terms(); }
  Term thread() const;
  std::vector<Term> blocks() const;
  /// The same execution in the first block of its cluster.
  Instance in_first_block() const;
  /// That this execution takes place.
  Term happens() const { return names.in_range(terms()) && names(point->guard); }
  Instance then(const Substitution& outer) const { return {point, names.then(outer)}; }
};

/// How many of a point's loops run on the host.
size_t host_depth(const Point& point);
/// How many loops, from the outermost, are the very same in both points.
size_t shared_depth(const Point& a, const Point& b);

/// Any further execution in the same block, cluster or grid. Two need different `generation`s.
Instance another(const Point& point, ir::Scope within = ir::Scope::Block, int generation = 1);
/// The same, and any element of the access's tile.
Instance another(const Access& access, ir::Scope within, int generation = 1);

/// The execution of `other`, a point of the same statement, in the iterations and the block of
/// `of`, by `thread`. `aligned` receives the condition that unrolled iterations agree.
Instance counterpart(const Instance& of, const Point& other, Term thread, Term& aligned);

/// Program order, for two executions by one thread or in different launches.
Term before(const Instance& a, const Instance& b);
Term same_block(const Instance& a, const Instance& b);
Term same_cluster(const Instance& a, const Instance& b);
Term same_thread(const Instance& a, const Instance& b);
/// That both are in one iteration of every loop. They are points of one statement.
Term same_iteration(const Instance& a, const Instance& b);
/// That `thread` is in the participant set that the thread of `at` sees, given that their block is
/// one.
Term participates(const Trace& trace, const Participants& participants, const Instance& at,
                  Term thread);

/// Some executions of a point.
struct Tally {
  const Point* point = nullptr;
  /// Implies the point's own conditions.
  Term when;
};

/// How many of the tallied executions a thread has behind it when it reaches `at`, or when it ends.
/// The tallies are of one thread class, in order.
Term count_before(const std::vector<Tally>& tallies, const Point& at);
Term count_all(Terms& terms, const std::vector<Tally>& tallies);

/// Whether all the thread class's threads, in every block of a cluster, execute it alike.
bool is_uniform(const Tally& tally);
bool is_uniform(const ThreadClass& thread_class, Term term);

}  // namespace croq::verifier
