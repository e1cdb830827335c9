#pragma once

#include <optional>
#include <span>

#include "verifier/analysis.h"

/// The numbers that a kernel's values are checked on.
namespace croq::verdict {

/// A distribution for a kernel's float inputs.
struct Floats {
  enum class Signs : uint8_t { Alike, FirstOpposed, Alternating };

  /// Whether they are far from any that a caller is likely to pass.
  bool is_extreme() const;

  double mean = 0;
  double deviation = 1;
  Signs signs = Signs::Alike;
  bool checks_formula = false;
  bool checks_rounding = true;
  /// If it is not empty, whole numbers are drawn from it instead.
  DataRange whole;
  /// A run of some blocks leaves a large tensor empty unless it is told what to put there.
  bool includes_outputs = false;
};

/// Those that show what N(0, 1) hides.
std::span<const Floats> unusual_floats();

/// None if the kernel has too few inputs that can hold them.
std::optional<Scenario> with_floats(const verifier::Analysis& analysis, Scenario scenario,
                                    const Floats& floats);

/// Gives a range to each integer tensor that has none. The usual integers have extremes, which
/// would overflow in any kernel.
Scenario with_integers(const verifier::SymbolicKernel& symbolic, Scenario scenario);

}  // namespace croq::verdict
