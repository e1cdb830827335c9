#pragma once

#include "verdict/pipeline.h"
#include "verdict/runner.h"

namespace croq::verdict {

/// All that is known of a kernel when the proofs and the search are over.
struct Evidence {
  const verifier::Analysis& analysis;
  const Runner& runner;
  /// Of the typical shape. Null if there was none.
  const Run* main_run = nullptr;
  Findings findings;
  bool out_of_time = false;
};

bool has_one_shape(const verifier::Analysis& analysis);
bool is_wholly_proved(const verifier::Analysis& analysis);

/// Whether a clean main run is the only execution that the kernel has, for all that matters.
bool one_run_is_proof(const verifier::Analysis& analysis, const Run* main_run);

/// The verdicts. Whatever was left undone becomes a finding, so that it cannot pass.
Verification conclude(Evidence evidence);

}  // namespace croq::verdict
