#pragma once

#include "verifier/analysis.h"

/// What is worth knowing of a kernel, and is no fault of it. The analysis has the final
/// requirements.
namespace croq::verdict {

/// One note for each condition that would keep tiles inside their tensors.
Findings note_stray_tiles(const verifier::Analysis& analysis);

/// Lowers to a note each warning of a TMA alignment that the requirements on the shape ensure.
/// Generated code checks those at entry, so the only effect is a refused launch.
void lower_refused_launches(const verifier::Analysis& analysis, Findings& findings);

}  // namespace croq::verdict
