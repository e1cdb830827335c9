#pragma once

#include <memory>
#include <vector>

#include "verifier/analysis.h"

/// Short conditions that rule unproved obligations out. A wrong guess here costs a proof and cannot
/// forge one, because the kernel is analysed afresh under whatever is chosen.
namespace croq::verifier {

/// Further requirements under which some of `unproved_obligations` are gone, or none. They are the
/// first that work of: a failed rule itself, dimensions that are multiples of their tiles, a
/// relation between inputs, a range for an input's data, and a bound. Only multiples are offered
/// against a barrier fault, a deadlock, a race or an uncovered output, and none forces a dimension
/// to be 1.
Requirements infer_preconditions(
    const Analysis& analysis, const std::vector<const UnprovedObligation*>& unproved_obligations);

/// A generous bound on the size of the inputs under which this unproved obligation is gone, or
/// none. It is for an overflow that could be neither refuted nor shown.
Requirements size_limit_for(const Analysis& analysis, const UnprovedObligation& unproved);

/// Without those that the others and the asserts imply.
Requirements without_redundancy(SymbolicKernel& symbolic, Requirements requirements);

}  // namespace croq::verifier
