#pragma once

#include <string>
#include <vector>

#include "support/scenario.h"
#include "verifier/trace/trace.h"

namespace croq::verifier {

/// A dimension or an integer parameter.
struct Input {
  ir::VariableId variable;
  bool is_dimension = true;
  /// Has its name.
  Term symbol;
  /// A shape is *regular* when each dimension is a multiple of this: of every constant that the
  /// kernel divides it by or cuts it into, as far as the asserts allow.
  Wide tile = 1;
};

/// A condition under which a kernel is analysed, beyond its own asserts.
struct Requirement {
  /// A formula over the symbols of the inputs. Empty for a condition on data.
  Term condition;
  /// Otherwise: each element of this tensor is at least `least` and below `limit`.
  const ir::Parameter* tensor = nullptr;
  int least = 0;
  Term limit;
  /// In the language's syntax.
  std::string text;
  /// The tensor holds flags, which must start at zero. Even a race is the caller's if they do not.
  bool clears_flags = false;

  bool operator==(const Requirement&) const = default;
};

using Requirements = std::vector<Requirement>;

Requirement requirement_on_shape(Term condition);
Requirement requirement_on_data(const ir::Kernel& kernel, const ir::Parameter& tensor, int least,
                                Term limit);

Requirement requirement_on_flags(const ir::Kernel& kernel, const ir::Parameter& tensor,
                                 Terms& terms);

/// One kernel, with all that its analyses share. The constructor throws `TooComplex`.
class SymbolicKernel {
 public:
  SymbolicKernel(const ir::Kernel& analysed, SolverOptions options);

  /// Whether some shape satisfies the asserts and these. True if the solver cannot tell.
  bool is_satisfiable(const Requirements& requirements = {});
  /// The assert at which the asserts become unsatisfiable.
  Location impossible_assert();
  /// Equations for the dimensions and integer parameters that the scenario gives. Throws
  /// `UsageError` for a name that the kernel lacks.
  Requirements pins_of(const Scenario& given);
  /// That each dimension is a multiple of its tile.
  Requirements regularity() const;

  /// The inputs that the scenario gives, by symbol.
  Valuation values_in(const Scenario& scenario) const;
  /// Whether its shape satisfies the asserts and the limit on sizes.
  bool allows(const Scenario& scenario) const;
  bool is_regular(const Scenario& scenario) const;
  bool satisfies(const Scenario& scenario, const Requirement& requirement) const;

  const ir::Kernel& kernel;
  const Flow flow;
  Terms terms;
  Solver solver;
  std::vector<Input> inputs;
  /// The asserts and, unless they rule it out, that each tensor has fewer than 2^31 elements.
  Term assumptions;
  /// Whether some shape satisfies both.
  bool has_small_shape = true;
  /// Whether an assert is on floats, or on anything else that has no formula.
  bool has_opaque_assert = false;
  /// Whether its analyses keep what the proof of `value` needs.
  bool follows_values = false;

 private:
  void find_tiles();

  std::vector<std::pair<Term, Location>> asserts_;
};

}  // namespace croq::verifier
