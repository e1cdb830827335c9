#pragma once

#include "verifier/logic/term.h"

namespace croq::verifier {

/// An equal term in which `x / d * d + x % d` is `x` again, as after an index was inverted.
Term rejoined(Term term);

}  // namespace croq::verifier
