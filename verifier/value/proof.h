#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verifier/analysis.h"

/// The proof of `value`: that over the reals, each output is what the specification says.
///
/// `sources.h` follows each read back to its write, `evaluator.h` makes a series of the stored
/// value and of the promised one, and `comparison.h` shows the two equal. It leans on the six other
/// properties, which the analysis must have proved with `SymbolicKernel::follows_values` set.
namespace croq::verifier {

struct ValueProof {
  /// Absent if it is proved.
  std::optional<std::string> why_not;
  /// Cases that could not be ruled out, the most telling first. They may not be faults.
  std::vector<UnprovedObligation> suspects;
  /// Each completes "assumes".
  std::vector<std::string> assumptions;
};

ValueProof prove_contract(const Analysis& analysis);

/// `reference` has the kernel's parameters. The proof is for the shapes that both allow.
ValueProof prove_agreement(const Analysis& analysis, const ir::Kernel& reference);

}  // namespace croq::verifier
