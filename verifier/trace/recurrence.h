#pragma once

#include <functional>
#include <vector>

#include "verifier/logic/solver.h"

/// Guesses at what a loop does to its counters. Nothing here is trusted: `loops.cpp` checks each
/// guess against the loop's body, so a wrong one costs a proof and cannot forge one.
///
/// Closed forms come from the shape of a variable's next value, or from running it until it
/// repeats. Invariants are found as in Houdini: start from a list of simple bounds, and drop those
/// that an iteration can break until none is dropped. What it can miss: geometric growth, periods
/// above 16 that are not written as a remainder, and any invariant that is not on the list.
namespace croq::verifier {

/// One variable in a trial run of a loop's body.
struct Recurrence {
  /// The symbol that stood for its value at the start of the iteration.
  Term start;
  /// Its value at the end, and before the loop.
  Term next;
  Term initial;
};

/// A variable's value after a number of iterations.
using ClosedForm = std::function<Term(Term)>;

/// Whether the term has a symbol that was made during the trial, whose oldest is `iteration`.
bool depends_on_trial(Term term, Term iteration);

/// One for each recurrence; null where none was found. It knows sums, counters that wrap, values
/// that rotate and values left by the previous iteration.
std::vector<ClosedForm> closed_forms(std::vector<Recurrence> recurrences, Term iteration);

/// The first iteration at which `leaves` holds, if it holds from then on and is linear; or empty.
Term first_iteration(Term leaves, Term iteration);

/// For each recurrence, a formula over its `start` and `iteration` that the loop keeps true.
/// `entry` leads to the loop, and `goes_on` to the next iteration. `limits` are upper bounds worth
/// trying.
std::vector<Term> invariants(const Oracle& oracle, const std::vector<Recurrence>& recurrences,
                             Term iteration, Term entry, Term goes_on,
                             const std::vector<Term>& limits);

}  // namespace croq::verifier
