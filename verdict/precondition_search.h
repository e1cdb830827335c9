#pragma once

#include <optional>

#include "ir/kernel.h"
#include "verifier/symbolic_kernel.h"

namespace croq::verdict {

/// The solver sees only part of an assert on floats or on bits, so a scenario from it may break
/// one. This finds a scenario near it that does not, by trying values.
class PreconditionSearch {
 public:
  /// What `given` has is never changed.
  PreconditionSearch(const verifier::SymbolicKernel& symbolic, Scenario given);

  /// The scenario itself if it satisfies the asserts, or if it is `given` that breaks one.
  std::optional<Scenario> satisfied_near(Scenario scenario,
                                         const verifier::Requirements& requirements);

  /// The last assert that could not be satisfied.
  std::optional<Location> unmet;

 private:
  /// The place among the preconditions of the first that fails, or their number.
  size_t first_broken(const Scenario& scenario) const;
  std::vector<std::string> values_for(ir::VariableId variable, const Scenario& scenario) const;

  const verifier::SymbolicKernel& symbolic_;
  Scenario given_;
  /// Its body is the preconditions alone. Absent if the solver has seen all of them.
  std::optional<ir::Kernel> checks_;
  /// The constants in them, ascending.
  std::vector<double> constants_;
};

}  // namespace croq::verdict
