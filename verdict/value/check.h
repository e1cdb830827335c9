#pragma once

#include "verdict/runner.h"

namespace croq::verdict {

/// Whether the kernel has the property `value`.
bool has_specification(const ir::Kernel& kernel, const Options& options);

/// Why `value` is not proved, if one of the other properties is not.
constexpr const char* kNeedsOtherProofs = "its proof needs those of the other six properties";

struct ValueEvidence {
  Outcome outcome;
  Findings findings;
  std::vector<Scenario> runs;
  /// The condition on shapes under which no wrong value was found, if it needs one.
  std::vector<std::string> requirements;
  /// Whether it is proved, if the six other properties are. The outcome is that of the runs.
  bool is_proved = false;
  std::vector<std::string> assumptions;
};

/// Compares the kernel's values with its `ensures` and its reference, on shapes around `typical`
/// that satisfy the analysis's requirements. A fault of another property that this meets becomes a
/// run of `runner`. If the analysis follows values, it then tries to prove them.
ValueEvidence check_values(const ir::Kernel& kernel, const verifier::Analysis& analysis,
                           const Scenario& typical, Runner& runner, const Options& options);

/// Whether a finding of `check_values` shows on this scenario, for one cheap look at an edit.
/// The steps of a reference are taken from `budget`.
bool has_wrong_values(const ir::Kernel& kernel, const Scenario& scenario, const Options& options,
                      int64_t& budget);

}  // namespace croq::verdict
