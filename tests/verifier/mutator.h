#pragma once

#include <cstdint>
#include <string>

namespace croq::verifier {

struct Mutant {
  std::string text;
  /// The line that was changed, and how.
  std::string change;
};

/// Makes one small mistake in a `__co__` function of the file: drops, repeats or moves a barrier, a
/// wait, a trigger or a store, or changes a bound, a slot, a count or a guard. It may not compile,
/// and it may be harmless.
Mutant mutate(const std::string& source, uint64_t seed);

/// The same for a mistake that is meant to change only the numbers: an index, a mask, a scale, a
/// term, a dropped or repeated update, or an operation.
Mutant mutate_values(const std::string& source, uint64_t seed);

}  // namespace croq::verifier
