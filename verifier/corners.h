#pragma once

#include "verifier/analysis.h"

namespace croq::verifier {

/// What a kernel does only at shapes beyond all of `runs`: a branch that is taken, an index that
/// wraps, or a limit that is reached. Each is a case for `witness_for`.
std::vector<UnprovedObligation> corners_beyond(const Analysis& analysis,
                                               const std::vector<Scenario>& runs);

}  // namespace croq::verifier
