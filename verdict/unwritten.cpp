#include "verdict/unwritten.h"

#include <fmt/core.h>

#include <algorithm>

#include "interp/arguments.h"
#include "support/codes/fault.h"

namespace croq::verdict {

std::optional<Finding> find_unwritten(const ir::Kernel& kernel, ir::BufferId output,
                                      const Scenario& scenario, const interp::RunOptions& how) {
  const auto parameter = std::ranges::find(kernel.parameters, output, &ir::Parameter::buffer);
  // An element counts as unwritten only if it keeps each of two different fillings.
  std::vector<bool> written;
  for (const std::byte filling : {std::byte{0}, std::byte{1}}) {
    const std::vector<interp::Argument> arguments = interp::make_arguments(kernel, scenario, how);
    const interp::Tensor& tensor = arguments[parameter - kernel.parameters.begin()].tensor;
    std::fill_n(tensor.data, tensor.bytes(), filling);
    const interp::RunResult result = interp::run(kernel, arguments, how);
    if (!result.finished || !result.findings.empty()) return std::nullopt;
    written.resize(tensor.size());
    for (size_t at = 0; at < tensor.bytes(); ++at) {
      if (tensor.data[at] != filling) written[at / ir::byte_size(tensor.type)] = true;
    }
  }
  const auto unwritten = std::count(written.begin(), written.end(), false);
  if (unwritten == 0) return std::nullopt;
  Finding finding(
      codes::kOutputNotWritten, parameter->location,
      fmt::format("{} of the {} elements of `{}` are never written, though all are at whole tiles",
                  unwritten, written.size(), parameter->name));
  finding.severity = Severity::Warning;
  finding.hint = "round grids and loops up with `cdiv`, and guard the edge";
  finding.kernel = kernel.name;
  finding.confirmed = true;
  finding.scenario = scenario;
  return finding;
}

}  // namespace croq::verdict
