#pragma once

#include <tuple>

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

  /// The last read on the way to it, if any. It tells no two parts apart.
  const Datum* read = nullptr;

  bool operator==(const Part& other) const {
    return std::tie(datum, values, is_negated, count, steps) ==
           std::tie(other.datum, other.values, other.is_negated, other.count, other.steps);
  }
};

/// Joins single parts into runs, so that a tree over a block's threads is one sum.
std::vector<Part> rolled_up(const std::vector<Part>& parts);

}  // namespace croq::verifier
