#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "api/api.h"
#include "ir/query.h"
#include "python/native/arguments.h"
#include "python/native/functions.h"
#include "runtime/include/croq/kernel/layout.h"

namespace croq::python {
namespace {

std::vector<croq_parameter> parameters_of(const ir::Kernel& kernel) {
  const std::vector<bool> written = ir::written_buffers(kernel);
  std::vector<croq_parameter> all;
  for (const ir::Parameter& parameter : kernel.parameters) {
    croq_parameter& one = all.emplace_back(croq_parameter{parameter.name.c_str(), CROQ_STREAM});
    if (parameter.kind == ir::ParameterKind::Scalar)
      one = {one.name, CROQ_SCALAR, static_cast<int32_t>(kernel[parameter.variable].type)};
    if (parameter.kind != ir::ParameterKind::Tensor) continue;
    const ir::Buffer& buffer = kernel[parameter.buffer];
    one = {one.name, CROQ_TENSOR, static_cast<int32_t>(buffer.type),
           static_cast<int32_t>(buffer.shape.size()), written[parameter.buffer.index()] ? 1 : 0};
  }
  return all;
}

enum class Way : uint8_t { In, Out };

void copy(Way way, const croq_tensor& tensor, const int64_t* strides, const interp::Tensor& dense) {
  if (dense.size() == 0) return;
  kernel::DenseCopy{{tensor, strides}, dense.data, way == Way::In}.run_on_host();
}

void give(const croq_parameter& parameter, const croq_value& value, const int64_t* strides,
          interp::GivenInputs& inputs) {
  const auto type = static_cast<ir::Type>(parameter.type);
  if (parameter.kind == CROQ_TENSOR) {
    const croq_tensor& tensor = value.tensor;
    inputs.arrays[parameter.name] =
        interp::Tensor::zeros(type, {tensor.shape, tensor.shape + tensor.rank});
    copy(Way::In, tensor, strides, inputs.arrays[parameter.name]);
  } else if (parameter.kind == CROQ_SCALAR) {
    inputs.scenario.scalars[parameter.name] =
        ir::is_float(type)      ? fmt::format("{}", value.real)
        : type == ir::Type::U64 ? std::to_string(static_cast<uint64_t>(value.integer))
                                : std::to_string(value.integer);
  }
}

Object make_result(const interp::Tensor& result, const Framework& framework) {
  const auto type = static_cast<int32_t>(result.type);
  if (result.shape.empty()) {
    const interp::Scalar scalar = result.at(0);
    return make_scalar(type, ir::is_float(result.type) ? croq_value{.real = scalar.real}
                                                       : croq_value{.integer = scalar.integer});
  }
  if (result.shape.size() > CROQ_MAX_RANK) throw UsageError("the result has too many dimensions");
  croq_tensor tensor{nullptr, type, static_cast<int32_t>(result.shape.size()), {}};
  std::ranges::copy(result.shape, tensor.shape);
  auto [made, data] = framework.allocate(tensor);
  std::copy_n(result.data, result.bytes(), static_cast<std::byte*>(data));
  return std::move(made);
}

}  // namespace

Object interpret(PyObject* /*module*/, Objects arguments) {
  const Program& program = held_by<Program>(arguments[0]);
  const Framework framework(arguments[2]);
  const Objects objects = arguments.subspan(3);
  api::LoadedFile file = program.file;
  const ir::Kernel& kernel = *file.valid_kernels().at(PyLong_AsSize_t(arguments[1]));
  std::erase_if(file.report.findings, [&](const Finding& finding) {
    return !finding.kernel.empty() && finding.kernel != kernel.name;
  });
  const std::vector<croq_parameter> parameters = parameters_of(kernel);
  const croq_kernel_v2 signature{kernel.name.c_str(), static_cast<int32_t>(parameters.size()),
                                 parameters.data()};
  const Arguments given(signature, objects, framework);
  kernel::expect_layouts(signature, given.values.data(), given.strides.data());

  api::Options options = program.current_options();
  std::string printed;
  std::vector<api::Output> outputs;
  run_interruptibly(options.cancellation, [&] {
    for (size_t nth = 0; nth < parameters.size(); ++nth)
      give(parameters[nth], given.values[nth], given.strides[nth], options.inputs);
    outputs = api::KernelRun(file, kernel, options).run({.output = [&](std::string_view text) {
      printed += text;
    }});
  });
  // No command could repeat a run on arrays in memory.
  for (Finding& finding : file.report.findings) finding.replay.clear();

  Object result = shared(Py_None);
  if (api::status_of({&file.report, 1}, options) == Status::Passed) {
    if (outputs.size() < api::KernelRun::outputs_of(kernel).size())
      throw UsageError(fmt::format("`{}` did not run to its end", kernel.name));
    auto output = outputs.begin();
    for (size_t nth = 0; nth < parameters.size(); ++nth) {
      if (parameters[nth].is_written == 0) continue;
      copy(Way::Out, given.values[nth].tensor, given.strides[nth], output->value);
      if (kernel.result && output->value.data == outputs.back().value.data)
        result = shared(objects[nth]);
      ++output;
    }
    if (kernel.result && result.get() == Py_None) result = make_result(output->value, framework);
  }
  return owned(PyTuple_Pack(3, result.get(), make_report(file.report, options).get(),
                            make_text(printed).get()));
}

}  // namespace croq::python
