#include "driver/run/inputs.h"

#include <fmt/core.h>

#include <algorithm>

#include "driver/run/npy.h"
#include "ir/print.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::driver {
namespace {

/// Adds the dimensions that the array implies, and checks it against those that are known.
void take_shape(const ir::Kernel& kernel, const ir::Buffer& buffer, const interp::Tensor& array,
                const std::string& what, Scenario& scenario) {
  bool fits = array.shape.size() == buffer.shape.size() && array.size() > 0;
  std::vector<std::string> expected;
  for (size_t axis = 0; axis < buffer.shape.size(); ++axis) {
    const ir::Expr& extent = kernel[buffer.shape[axis]];
    expected.push_back(ir::to_string(kernel, buffer.shape[axis]));
    if (extent.op != ir::Op::Variable) {
      fits = fits && array.shape[axis] == extent.integer;
    } else if (const std::string& name = kernel[extent.variable].name;
               scenario.shape.contains(name)) {
      fits = fits && array.shape[axis] == scenario.shape[name];
      expected.back() += fmt::format("={}", scenario.shape[name]);
    } else if (fits) {
      scenario.shape[name] = array.shape[axis];
    }
  }
  if (fits) return;
  throw UsageError(fmt::format("{} has the shape [{}]; expected [{}]", what, joined(array.shape),
                               joined(expected)));
}

/// The arrays of `--arg NAME=FILE.npy`, by parameter. Adds the dimensions that they imply.
std::map<size_t, interp::Tensor> read_arrays(const ir::Kernel& kernel, const Options& options,
                                             Scenario& scenario) {
  std::map<size_t, interp::Tensor> given;
  for (const auto& [name, path] : options.tensor_files) {
    const auto parameter = std::ranges::find(kernel.parameters, name, &ir::Parameter::name);
    if (parameter == kernel.parameters.end() || parameter->kind != ir::ParameterKind::Tensor) {
      throw UsageError(fmt::format("`{}` has no tensor parameter `{}`", kernel.name, name));
    }
    const auto sets_part = [&](const DataPoint& point) {
      return point.parameter == parameter->name;
    };
    if (options.scenario.ranges.contains(name) ||
        std::ranges::any_of(options.scenario.data, sets_part)) {
      throw UsageError(fmt::format("`{}` is given both by a file and by another --arg", name));
    }
    const std::string what = fmt::format("'{}', given for `{}`,", path, name);
    const ir::Buffer& buffer = kernel[parameter->buffer];
    interp::Tensor array = read_npy(path);
    take_shape(kernel, buffer, array, what, scenario);
    given[parameter - kernel.parameters.begin()] = as_type(std::move(array), buffer.type, what);
  }
  return given;
}

}  // namespace

interp::RunOptions run_options(const Options& options) {
  return {
      .target = options.frontend.target,
      .arithmetic = options.fast_numerics ? interp::Arithmetic::Fast : interp::Arithmetic::Exact,
      .seed = options.scenario.seed,
      .jobs = options.jobs,
      .blocks = options.scenario.blocks,
      .step_limit = options.step_limit.value_or(interp::kDefaultStepLimit),
      .cancellation = options.cancellation};
}

Scenario scenario_with_files(const ir::Kernel& kernel, const Options& options) {
  Scenario scenario = options.scenario;
  read_arrays(kernel, options, scenario);
  return scenario;
}

Inputs load_inputs(const ir::Kernel& kernel, const Options& options,
                   const interp::RunOptions& run) {
  Inputs inputs{options.scenario};
  std::map<size_t, interp::Tensor> given = read_arrays(kernel, options, inputs.scenario);
  inputs.arguments = interp::make_arguments(kernel, inputs.scenario, run);
  for (auto& [index, tensor] : given) inputs.arguments[index].tensor = std::move(tensor);
  return inputs;
}

}  // namespace croq::driver
