#pragma once

#include "support/codes/fault.h"
#include "support/codes/language.h"

namespace croq::frontend {

/// The faults that constants may give away, but that lowering still carries into the IR, so that a
/// run can confirm them.
inline bool shows_in_a_run(const Code& code) {
  return &code == &codes::kShortTmaLoad || &code == &codes::kIndexOutOfBounds ||
         &code == &codes::kTileOutOfBounds || &code == &codes::kDivisionByZero ||
         &code == &codes::kFutureNeverWaited || &code == &codes::kEventNeverWaited;
}

}  // namespace croq::frontend
