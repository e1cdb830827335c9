#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/report.h"
#include "verifier/logic/term.h"

namespace croq::verifier {

struct Access;

enum class Claim : uint8_t {
  /// An index, a tile, a slot or a divisor is in range.
  Bounds,
  Overflow,
  /// A closed form or an invariant that was guessed for a loop is right.
  Summary,
  /// An `ir::Assert`.
  Rule,
  Pairing,
  Progress,
  /// A spin loop ends.
  Wait,
  RaceFree,
  Initialised,
  /// An output parameter is written whole. That is usual, but not required.
  Coverage,
  /// An output is what the specification says.
  Value,
};

/// One thing to be shown, as a formula that holds exactly where it fails or might.
struct Obligation {
  Claim claim = Claim::Bounds;
  Location location;
  /// Completes "it is to be shown that".
  std::string what;
  Term violation;
  /// The condition itself, without the path that leads to it. May be empty.
  Term goal;
  /// What a run reports if it is violated. Null where a violation need not be a fault.
  const Code* code = nullptr;
  /// The grid indices of each block involved.
  std::vector<std::vector<Term>> blocks;
  /// For `Initialised` memory and for `Coverage`.
  const Access* read = nullptr;
};

/// The property that rests on it. A rule of the language or the hardware belongs to none.
std::optional<Property> property_of(const Obligation& obligation);

/// A word for file names.
std::string_view name_of(Claim claim);

/// A place where the proof method does not apply.
struct Gap {
  Property property = Property::Bounds;
  Location location;
  /// Completes "the proofs do not cover".
  std::string what;
  /// It stands in for a `Claim::Progress`.
  bool is_of_progress = false;
};

}  // namespace croq::verifier
