#include "interp/inputs.h"

#include <fmt/core.h>

#include <algorithm>

#include "interp/arguments.h"
#include "interp/arrays/array_files.h"
#include "interp/npy.h"
#include "ir/print.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::interp {
namespace {

/// Adds the dimensions that the array implies, and checks it against those that are known.
void take_shape(const ir::Kernel& kernel, const ir::Buffer& buffer, const Tensor& array,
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

/// False unless the name is of a scalar parameter, and the array has one element. A value that the
/// scenario has already stays.
bool take_scalar(const ir::Kernel& kernel, const std::string& name, const std::string& source,
                 Scenario& scenario) {
  const auto parameter = std::ranges::find(kernel.parameters, name, &ir::Parameter::name);
  if (parameter == kernel.parameters.end() || parameter->kind != ir::ParameterKind::Scalar)
    return false;
  const Tensor array = read_array(source, name);
  if (array.size() != 1) return false;
  const Scalar value = array.at(0);
  std::string text = std::to_string(value.integer);
  if (array.type == ir::Type::U64) text = std::to_string(static_cast<uint64_t>(value.integer));
  if (ir::is_float(array.type)) text = fmt::format("{}", value.real);
  scenario.scalars.try_emplace(name, text);
  return true;
}

/// The given tensors, by the parameter's place. Adds the dimensions that they imply.
std::map<size_t, Tensor> read_tensors(const ir::Kernel& kernel, const GivenInputs& given,
                                      Scenario& scenario) {
  std::map<size_t, Tensor> tensors;
  const auto take = [&](const std::string& name, const std::string& origin, const auto& read) {
    const auto parameter = std::ranges::find(kernel.parameters, name, &ir::Parameter::name);
    if (parameter == kernel.parameters.end() || parameter->kind != ir::ParameterKind::Tensor) {
      throw UsageError(fmt::format("`{}` has no tensor parameter `{}`", kernel.name, name));
    }
    const size_t place = parameter - kernel.parameters.begin();
    if (tensors.contains(place) || scenario.ranges.contains(name) ||
        std::ranges::count(scenario.data, name, &DataPoint::parameter) > 0) {
      throw UsageError(fmt::format("`{}` is given both by a file and by another --arg", name));
    }
    const std::string what = fmt::format("{}, given for `{}`,", origin, name);
    const ir::Buffer& buffer = kernel[parameter->buffer];
    Tensor array = read();
    take_shape(kernel, buffer, array, what, scenario);
    tensors[place] = as_type(std::move(array), buffer.type, what);
  };
  for (const auto& file : sources_for(kernel, given.files, scenario)) {
    if (take_scalar(kernel, file.first, file.second, scenario)) continue;
    take(file.first, "'" + file.second + "'", [&] { return read_array(file.second, file.first); });
  }
  for (const auto& array : given.arrays)
    take(array.first, "the array", [&] { return array.second.clone(); });
  return tensors;
}

}  // namespace

Scenario implied_scenario(const ir::Kernel& kernel, const GivenInputs& given) {
  Scenario scenario = given.scenario;
  read_tensors(kernel, given, scenario);
  return scenario;
}

Inputs load_inputs(const ir::Kernel& kernel, const GivenInputs& given, const RunOptions& run) {
  Inputs inputs{given.scenario};
  std::map<size_t, Tensor> tensors = read_tensors(kernel, given, inputs.scenario);
  DrawnArguments drawn = draw_arguments(kernel, inputs.scenario, run, std::move(tensors));
  inputs.arguments = std::move(drawn.arguments);
  inputs.search = drawn.search;
  return inputs;
}

}  // namespace croq::interp
