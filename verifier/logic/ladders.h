#pragma once

#include "verifier/logic/z3_problem.h"

/// Blocks that share out work by division, as in stream-K, compare multiples of several run-time
/// sizes. The multiples of one size are a *ladder*, and the numbers that it multiplies are its
/// *rungs*. A true claim mostly needs only that a size keeps its rungs in order and apart. Stated
/// for each pair, that is a problem over the reals, which takes a small part of the time.
namespace croq::verifier {

/// Whether an index that one size has multiplied is divided by another.
bool has_ladders(Term formula);

class Ladders {
 public:
  Ladders(unsigned check_budget, const Cancellation& cancellation)
      : problem_(Z3Problem::Numbers::Ladders, check_budget, cancellation) {}

  /// A failure means nothing.
  bool refute(Term facts, Term formula);
  int64_t spent() const { return problem_.spent(); }

 private:
  Z3Problem problem_;
};

}  // namespace croq::verifier
