#pragma once

#include "support/finding.h"
#include "verifier/analysis.h"

/// Offers the conditions that Croq has inferred as text to paste.
namespace croq::verdict {

/// Gives a warning the requirements that its scenario breaks, as its hint and its fixes. One that
/// would leave an asserted input a single value is only stated.
void offer_conditions(const verifier::Analysis& analysis,
                      const std::vector<const verifier::Requirement*>& broken, Finding& finding);

/// Moves those fixes that add a clause from the kernel's name to its `__co__`, which takes the
/// text.
void place_clauses(const Sources& sources, const ir::Kernel& kernel, Findings& findings);

}  // namespace croq::verdict
