#include "verdict/value/data.h"

#include <algorithm>

#include "interp/arguments.h"
#include "ir/query.h"

namespace croq::verdict {
namespace {

constexpr double kExtremeMean = 100;
constexpr std::array<Floats, 11> kFloats = {{
    // A maximum that starts at 0, and a mask of zeros.
    {.mean = -6, .checks_formula = true},
    // Clamps, and `exp` with no maximum taken off.
    {.deviation = 32, .checks_formula = true},
    // A missing or misplaced epsilon.
    {.deviation = 0x1p-8, .checks_formula = true, .checks_rounding = false},
    // Products that are all far below zero.
    {.mean = 6, .signs = Floats::Signs::FirstOpposed, .checks_formula = true},
    // Overflow and underflow of `exp`, and of a square in `f16`.
    {.mean = 300},
    {.mean = -300},
    // Ties and zeros.
    {.checks_formula = true, .checks_rounding = false, .whole = {-1, 3}},
    {.checks_formula = true, .checks_rounding = false, .whole = {0, 1}},
    // Cancellation.
    {.mean = 4096},
    {.mean = 6, .signs = Floats::Signs::Alternating},
    {.mean = 6, .checks_formula = true},
}};

/// A type that cannot hold the numbers keeps its ordinary ones.
bool suits(const Floats& floats, ir::Type type) {
  if (type == ir::Type::F8UE4M3 || type == ir::Type::F8UE8M0 || ir::bit_width(type) < 8)
    return false;
  if (ir::bit_width(type) == 8) return !floats.is_extreme() && floats.deviation >= 1;
  return std::abs(floats.mean) < 1000 || ir::bit_width(type) >= 32;
}

/// Whether the values of an integer input are taken apart into bits.
bool is_packed(const ir::Kernel& kernel, const ir::Parameter& input) {
  const auto cuts = [](const auto& node) {
    return node.op == ir::Op::ShiftRight || node.op == ir::Op::BitAnd;
  };
  const ir::Contract& contract = ir::contract_of(kernel);
  if (contract.guarantees.empty())
    return !ir::is_signed_integer(kernel[input.buffer].type) ||
           std::ranges::any_of(kernel.exprs, cuts);
  return std::ranges::any_of(contract.formulas, [&](const ir::Formula& formula) {
    if (formula.form != ir::Form::Operation || !cuts(formula)) return false;
    bool reads_it = false;
    ir::walk(contract, formula.operands[0], [&](ir::FormulaId, const ir::Formula& part) {
      reads_it |=
          part.form == ir::Form::Element && ir::to_string(kernel, part.tensor) == input.name;
    });
    return reads_it;
  });
}

}  // namespace

bool Floats::is_extreme() const { return std::abs(mean) >= kExtremeMean; }

std::span<const Floats> unusual_floats() { return kFloats; }

std::optional<Scenario> with_floats(const verifier::Analysis& analysis, Scenario scenario,
                                    const Floats& floats) {
  const ir::Kernel& kernel = analysis.symbolic().kernel;
  int nth = 0;
  for (const ir::Parameter& input : kernel.parameters) {
    const bool is_only_written =
        std::ranges::count(analysis.trace().outputs, input.buffer, &verifier::Access::buffer) > 0;
    if (!input.buffer || !ir::is_float(kernel[input.buffer].type) ||
        !suits(floats, kernel[input.buffer].type) || (is_only_written && !floats.includes_outputs))
      continue;
    const bool is_opposed = floats.signs == Floats::Signs::FirstOpposed ? nth == 0 : nth % 2 == 1;
    const bool is_negated = floats.signs != Floats::Signs::Alike && is_opposed;
    if (floats.whole.low < floats.whole.high) {
      scenario.ranges[input.name] = floats.whole;
    } else {
      scenario.scalars[input.name] =
          interp::normal_text(is_negated ? -floats.mean : floats.mean, floats.deviation);
    }
    ++nth;
  }
  return nth > (floats.signs == Floats::Signs::Alike ? 0 : 1) ? std::optional(scenario)
                                                              : std::nullopt;
}

Scenario with_integers(const verifier::SymbolicKernel& symbolic, Scenario scenario) {
  const ir::Kernel& kernel = symbolic.kernel;
  int64_t longest = 2;
  for (const auto& [name, size] : scenario.shape) longest = std::max(longest, size);
  const std::array<DataRange, 4> steering = {{{0, 4}, {0, longest + 1}, {-2, 2}, {-100, 100}}};
  const std::vector<bool> metadata = ir::holds_metadata(kernel);
  for (const ir::Parameter& input : kernel.parameters) {
    if (!input.buffer || !ir::is_integer(kernel[input.buffer].type) ||
        metadata[input.buffer.index()] || ir::is_constrained(kernel, input))
      continue;
    const ir::Type type = kernel[input.buffer].type;
    DataRange range = steering.back();
    if (symbolic.flow.of(input.buffer) != verifier::Reach::Nothing)
      range = steering[scenario.seed % steering.size()];
    if (symbolic.flow.of(input.buffer) != verifier::Reach::Index &&
        (is_packed(kernel, input) || (ir::bit_width(type) <= 8 && scenario.seed % 2 == 0)))
      range = {INT64_MIN / 2, INT64_MAX / 2};
    scenario.ranges.try_emplace(input.name,
                                DataRange{std::max(range.low, ir::lowest(type)),
                                          std::min(range.high - 1, ir::highest(type)) + 1});
  }
  return scenario;
}

}  // namespace croq::verdict
