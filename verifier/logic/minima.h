#pragma once

#include <functional>

#include "verifier/logic/term.h"

namespace croq::verifier {

/// An equivalent formula without the minima that the comparisons around them decide.
///
/// A loop whose tail is guarded, as in a persistent kernel, counts with a minimum, though inside
/// the guard that is just the iteration. Left in, it multiplies the number of products.
Term settle_minima(Term formula, const std::function<bool(Term)>& is_impossible);

}  // namespace croq::verifier
