#include "verdict/value/describe.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/analysis/effects.h"
#include "ir/walk.h"
#include "support/codes/fault.h"
#include "support/text.h"

namespace croq::verdict {
namespace {

/// The last statement that may store to the output, or that returns it.
Location likely_writer(const ir::Kernel& kernel, ir::TensorRef output) {
  Location place = kernel.location;
  ir::BufferId buffer;
  if (output.parameter != ir::TensorRef::kResult)
    buffer = kernel.parameters[output.parameter].buffer;
  ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    const auto* result = std::get_if<ir::Return>(&stmt.op);
    if (result == nullptr || output.parameter != ir::TensorRef::kResult) return;
    buffer = result->buffer;
    place = stmt.location;
  });
  ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    if (std::ranges::count(ir::buffers_of(kernel, stmt).writes, buffer) > 0) place = stmt.location;
  });
  return place;
}

/// "c[64..127, 0..63]": the box around the elements.
std::string box_around(const std::string& name, const std::vector<int64_t>& shape,
                       const std::vector<int64_t>& elements) {
  std::vector<int64_t> low = shape;
  std::vector<int64_t> high(shape.size());
  for (const int64_t element : elements) {
    const std::vector<int64_t> index = interp::index_of(element, shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      low[axis] = std::min(low[axis], index[axis]);
      high[axis] = std::max(high[axis], index[axis]);
    }
  }
  std::vector<std::string> sides;
  sides.reserve(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    sides.push_back(low[axis] == high[axis] ? std::to_string(low[axis])
                                            : fmt::format("{}..{}", low[axis], high[axis]));
  }
  return fmt::format("{}[{}]", name, joined(sides));
}

std::string headline(const ValueFault& fault, const std::string& output) {
  const std::string source = fault.specification->name();
  if (fault.code == &codes::kNotFinite) {
    return fmt::format("finite inputs give {} in {}, where {} has an ordinary number",
                       std::isnan(fault.mismatch.got) ? "NaN" : "an infinity", output, source);
  }
  if (fault.code == &codes::kPrecisionLost) {
    return fmt::format("{} loses far more precision than `{}` explains", output,
                       ir::name_of(fault.tolerance.narrowest));
  }
  return fmt::format("{} is not what {} says", output, source);
}

}  // namespace

Finding describe(const Executor& executor, const ValueFault& fault) {
  const ir::Kernel& kernel = executor.kernel();
  const Mismatch& mismatch = fault.mismatch;
  const std::string name = mismatch.tensor ? ir::to_string(kernel, *mismatch.tensor) : "";
  Finding finding(*fault.code,
                  mismatch.clause != nullptr ? mismatch.clause->location : kernel.location,
                  headline(fault, name.empty() ? "the output" : "`" + name + "`"));
  finding.kernel = kernel.name;
  finding.confirmed = true;
  finding.scenario = fault.scenario;
  std::string why = mismatch.detail;
  if (mismatch.comparison && !mismatch.is_equation) {
    why +=
        fmt::format("{}it compares {} with {}", why.empty() ? "" : ", ",
                    interp::format_number(mismatch.got), interp::format_number(mismatch.expected));
  }
  if (mismatch.clause != nullptr && !mismatch.is_equation)
    why = fmt::format("`{}` is false{}{}", ir::to_string(kernel, mismatch.clause->subject),
                      why.empty() ? "" : ": ", why);
  if (!mismatch.tensor) {
    finding.label = why;
    return finding;
  }

  const Execution execution = executor.run(executor.draw(fault.scenario), fault.scenario,
                                           fault.tolerance.numbers, Watch::Stores);
  const interp::Tensor& tensor = execution.values[*mismatch.tensor];
  const ir::StmtId writer = execution.writer_of(*mismatch.tensor, mismatch.element);
  const std::string element =
      tensor.shape.empty() ? name : box_around(name, tensor.shape, {mismatch.element});
  finding.location = writer ? kernel[writer].location : likely_writer(kernel, *mismatch.tensor);
  const bool is_unwritten = !writer && !tensor.shape.empty();
  finding.label =
      is_unwritten
          ? element + " is never written"
          : fmt::format("{} is {}", element,
                        interp::format_number(interp::number_at(tensor, mismatch.element)));
  if (mismatch.is_equation)
    finding.label += fmt::format(", but should be {}", interp::format_number(mismatch.expected));
  if (mismatch.clause != nullptr)
    finding.related.push_back(
        {mismatch.clause->location, mismatch.is_equation ? "promised here" : why});
  if (tensor.shape.empty()) return finding;
  const auto wrong = std::ssize(mismatch.elements);
  finding.message += fmt::format(
      ": {} of {}{}, {} {}", wrong, counted(std::max(mismatch.compared, wrong), "element"),
      mismatch.is_complete ? "" : " that were sampled", wrong == 1 ? "at" : "within",
      box_around(name, tensor.shape, mismatch.elements));
  HeatMap& map = finding.wrong_elements.emplace_back(name, tensor.shape);
  for (const int64_t at : mismatch.elements) map.add(at);
  return finding;
}

}  // namespace croq::verdict
