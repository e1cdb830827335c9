#pragma once

#include <optional>

#include "verifier/logic/term.h"

namespace croq::verifier {

/// `slope * index + rest`, where neither part mentions the index.
struct Line {
  Term slope;
  Term rest;
};

std::optional<Line> line_in(Term index, Term value);

/// The sum of `summand` over `index` from 0 to below `count`, where `count` is not negative and the
/// indices summed are in the symbol's range.
///
/// It is in closed form when the summand is constant but for guards that bound the index or fix
/// its remainder. Otherwise it is a call of a function that is the same for every loop with this
/// summand, which lets two roles be compared without knowing the sum. Empty if neither applies,
/// because the summand may be negative.
Term sum_over(Term index, Term count, Term summand);

}  // namespace croq::verifier
