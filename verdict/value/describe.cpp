#include "verdict/value/describe.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ir/analysis/effects.h"
#include "ir/walk.h"
#include "support/codes/fault.h"
#include "support/text.h"
#include "verdict/value/explain/box.h"
#include "verdict/value/explain/cause.h"
#include "verdict/value/explain/difference.h"
#include "verdict/value/explain/reruns.h"

namespace croq::verdict {
namespace {

using interp::format_number;

/// The last statement that may store to the output, or that returns it.
Location likely_writer(const ir::Kernel& kernel, ir::TensorRef output) {
  Location place = kernel.location;
  const ir::BufferId buffer = buffer_of(kernel, output);
  ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    if (std::holds_alternative<ir::Return>(stmt.op) && output.parameter == ir::TensorRef::kResult)
      place = stmt.location;
  });
  ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    if (ir::buffers_of(kernel, stmt).writes.contains(buffer)) place = stmt.location;
  });
  return place;
}

std::string headline(const ValueFault& fault, const std::string& output, bool has_odd_inputs) {
  const std::string source = fault.specification->name();
  if (fault.code == &codes::kNotFinite) {
    return fmt::format("{}{} holds {} where {} has an ordinary number",
                       has_odd_inputs ? "" : "with finite inputs, ", output,
                       std::isnan(fault.mismatch.got) ? "NaN" : "an infinity", source);
  }
  if (fault.code == &codes::kPrecisionLost) {
    return fmt::format("{} loses far more precision than `{}` explains", output,
                       ir::name_of(fault.tolerance.narrowest));
  }
  return fmt::format("{} is not what {} says", output, source);
}

bool has_non_finite(const TrialInputs& inputs) {
  return std::ranges::any_of(inputs.wide, [](const interp::Argument& argument) {
    const interp::Tensor& tensor = argument.tensor;
    if (tensor.data == nullptr || !ir::is_float(tensor.type)) return false;
    for (int64_t at = 0, size = tensor.size(); at < size; ++at) {
      if (!std::isfinite(tensor.at(at).real)) return true;
    }
    return false;
  });
}

/// How a clause that is no equation fails.
std::string failure_of(const ir::Kernel& kernel, const Mismatch& mismatch) {
  std::string why = mismatch.detail;
  if (mismatch.comparison) {
    why += fmt::format("{}it compares {} with {}", why.empty() ? "" : ", ",
                       format_number(mismatch.got), format_number(mismatch.expected));
  }
  if (mismatch.clause == nullptr) return why;
  return fmt::format("`{}` is false{}{}", ir::to_string(kernel, mismatch.clause->subject),
                     why.empty() ? "" : ": ", why);
}

/// "8 of 64 elements are wrong, within c[0..1, 0..3]".
std::string extent_of(const Mismatch& mismatch, const std::string& name,
                      const std::vector<int64_t>& shape) {
  const auto wrong = std::ssize(mismatch.elements);
  return fmt::format(
      "{} of {}{} {} wrong, {} {}", wrong, counted(std::max(mismatch.compared, wrong), "element"),
      mismatch.is_complete ? "" : " that were sampled", wrong == 1 ? "is" : "are",
      wrong == 1 ? "at" : "within", Box::around(mismatch.elements, shape).text(name));
}

/// Moves the finding to its cause. What it said of the store becomes a related place.
void move_to(const Cause& cause, const ir::Kernel& kernel, ValueFinding& shown) {
  Finding& finding = shown.finding;
  const Location place = kernel[cause.stmt].location;
  if (place == finding.location) {
    finding.label = cause.label + "; " + finding.label;
  } else {
    finding.related.insert(finding.related.begin(), {finding.location, finding.label});
    finding.location = place;
    finding.label = cause.label;
  }
  finding.hint = cause.hint;
  if (cause.visit == 0) return;
  shown.stmt = cause.stmt;
  shown.visit = cause.visit;
}

std::string general_hint(const ValueFault& fault, bool is_unwritten) {
  if (is_unwritten) return "make the grid and the loops cover the whole output";
  if (fault.code == &codes::kNotFinite)
    return "look for an overflow, a division by zero, or `-inf` less `-inf`";
  if (fault.code == &codes::kPrecisionLost)
    return "accumulate in a wider type, and avoid subtracting nearly equal numbers";
  return fmt::format("compare the kernel with {} at this element; the replay stops at its store",
                     fault.specification->name());
}

}  // namespace

const Code* code_of(const Mismatch& mismatch, const Tolerance& tolerance) {
  if (!std::isfinite(mismatch.got) && std::isfinite(mismatch.expected)) return &codes::kNotFinite;
  return tolerance.numbers == Numbers::Wide ? &codes::kWrongValue : &codes::kPrecisionLost;
}

ValueFinding locate_fault(const Executor& executor, const ValueFault& fault) {
  const ir::Kernel& kernel = executor.kernel();
  const Mismatch& mismatch = fault.mismatch;
  ValueFinding shown{{*fault.code,
                      mismatch.clause != nullptr ? mismatch.clause->location : kernel.location,
                      headline(fault, "the output", /*has_odd_inputs=*/false)}};
  Finding& finding = shown.finding;
  finding.kernel = kernel.name;
  finding.confirmed = true;
  finding.scenario = fault.scenario;
  if (!mismatch.tensor) {
    finding.label = failure_of(kernel, mismatch);
    return shown;
  }

  const ir::TensorRef output = *mismatch.tensor;
  const TrialInputs inputs = executor.draw(fault.scenario);
  const bool is_wide = fault.tolerance.numbers == Numbers::Wide;
  ElementLog log({buffer_of(kernel, output), mismatch.element});
  const Execution execution =
      executor.run(is_wide ? executor.wide().kernel : kernel, inputs, fault.scenario,
                   is_wide ? interp::Arithmetic::Fast : interp::Arithmetic::Exact, &log);
  const std::string name = ir::to_string(kernel, output);
  finding.message =
      headline(fault, "`" + name + "`", fault.code == &codes::kNotFinite && has_non_finite(inputs));
  // Only a time limit stops a run that finished before.
  if (!execution.finished) return shown;
  const interp::Tensor& tensor = execution.values[output];
  shown.element = log.element;
  shown.writes = log.writes;

  const std::string element = Box::around({mismatch.element}, tensor.shape).text(name);
  const bool is_unwritten = log.writes == 0 && log.element.buffer;
  finding.location = log.writer ? kernel[log.writer].location : likely_writer(kernel, output);
  finding.label = is_unwritten
                      ? element + " is never written"
                      : fmt::format("{} is {}", element,
                                    format_number(interp::number_at(tensor, mismatch.element)));
  if (mismatch.is_equation)
    finding.label += fmt::format(", but should be {}", format_number(mismatch.expected));
  if (!log.who.empty()) finding.label += fmt::format("; written by {}", log.who);
  finding.hint = general_hint(fault, is_unwritten);
  if (mismatch.clause != nullptr) {
    finding.related.push_back({mismatch.clause->location, mismatch.is_equation
                                                              ? "promised here"
                                                              : failure_of(kernel, mismatch)});
  }

  std::optional<Cause> cause;
  std::optional<Difference> difference;
  if (fault.code == &codes::kNotFinite) {
    cause = find_non_finite(executor, fault, inputs);
  } else if (fault.code == &codes::kPrecisionLost) {
    cause = find_rounding(executor, fault, inputs, tensor);
  } else if (is_unwritten) {
    difference = {"is never written", finding.hint};
  } else {
    difference = find_difference(executor, fault, inputs);
  }
  if (cause) move_to(*cause, kernel, shown);
  if (difference) {
    finding.message += fmt::format(": {} {}", element, difference->phrase);
    finding.hint = difference->hint;
  }
  if (tensor.shape.empty()) return shown;
  if (tensor.size() > 1)
    finding.message += (difference ? "; " : ": ") + extent_of(mismatch, name, tensor.shape);
  HeatMap& map = finding.wrong_elements.emplace_back(name, tensor.shape);
  for (const int64_t at : mismatch.elements) map.add(at);
  return shown;
}

Finding describe(const Executor& executor, const ValueFault& fault) {
  return locate_fault(executor, fault).finding;
}

}  // namespace croq::verdict
