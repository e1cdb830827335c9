#pragma once

#include "verifier/trace/datum.h"

namespace croq::verifier {

/// Operands of a sum or a maximum that are one datum in several threads or iterations.
struct Part {
  const Datum* datum = nullptr;
  /// For each of the datum's symbols, in the first of them.
  std::vector<Term> values;
  bool is_negated = false;
  /// How many they are, and what each adds to the values of the one before.
  Wide count = 1;
  std::vector<Wide> steps;

  bool operator==(const Part&) const = default;
};

/// Joins single parts into runs, so that a tree over a block's threads is one sum.
std::vector<Part> rolled_up(const std::vector<Part>& parts);

}  // namespace croq::verifier
