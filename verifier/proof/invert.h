#pragma once

#include <vector>

#include "verifier/logic/rewrite.h"

namespace croq::verifier {

struct Equation {
  /// Mentions the unknowns.
  Term pattern;
  Term value;
};

/// Guesses a solution by reading each pattern as a number in mixed radix, such as
/// `block * 512 + step * 128 + thread`, whose digits are unknowns or their quotients and
/// remainders. The unknowns are the keys of `defaults`, whose values stand where the equations say
/// nothing. `known` may give a digit a higher lowest value. The caller must check the guess.
Substitution invert(std::vector<Equation> equations, const TermMap<Term>& defaults, Term known);

}  // namespace croq::verifier
