#include "driver/run/run_kernel.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <ostream>

#include "driver/device_code.h"
#include "driver/progress.h"
#include "driver/run/inputs.h"
#include "driver/run/npy.h"
#include "ir/query.h"
#include "support/codes/fault.h"
#include "support/error.h"
#include "support/files.h"
#include "support/overwrite.h"
#include "support/text.h"

namespace croq::driver {
namespace {

struct Output {
  std::string name;
  Location location;
  /// None for the result.
  std::optional<size_t> parameter;
  std::optional<interp::Tensor> expected;
};

std::vector<Output> outputs_of(const ir::Kernel& kernel, const OutputRequest& request) {
  std::vector<Output> outputs;
  std::vector<std::string> names;
  const std::vector<bool> written = ir::written_buffers(kernel);
  for (size_t nth = 0; nth < kernel.parameters.size(); ++nth) {
    const ir::Parameter& parameter = kernel.parameters[nth];
    if (parameter.kind != ir::ParameterKind::Tensor || !written[parameter.buffer.index()]) continue;
    outputs.push_back({parameter.name, parameter.location, nth});
    names.push_back(parameter.name);
  }
  if (kernel.result) {
    const bool taken = std::ranges::count(names, "result") > 0;
    names.emplace_back(taken ? "return" : "result");
    outputs.push_back({names.back(), kernel.location});
  }
  for (const auto& [name, path] : request.expected) {
    const auto output = std::ranges::find(outputs, name, &Output::name);
    if (output == outputs.end()) {
      throw UsageError(fmt::format("`{}` has no output `{}`; it has {}", kernel.name, name,
                                   names.empty() ? "none" : joined(names)));
    }
    output->expected = read_npy(path);
  }
  return outputs;
}

std::string path_of(const Output& output, const OutputRequest& request) {
  return fmt::format("{}/{}.npy", request.directory, output.name);
}

/// The names of these files come from the kernel, so the command line alone does not show them.
void check_output_paths(const std::vector<Output>& outputs, const OutputRequest& request,
                        const Options& options) {
  std::vector<std::string> inputs = options.operands;
  for (const auto* files : {&options.tensor_files, &request.expected}) {
    for (const auto& [name, path] : *files) inputs.push_back(path);
  }
  for (const Output& output : outputs)
    refuse_to_overwrite("--out", path_of(output, request), inputs);
}

interp::Tensor value_of(const Output& output, const ir::Kernel& kernel, const Inputs& inputs,
                        const interp::RunResult& result) {
  if (output.parameter) return inputs.arguments[*output.parameter].tensor;
  if (kernel.result->rank > 0) return result.tensor;
  interp::Tensor scalar = interp::Tensor::zeros(kernel.result->type, {});
  interp::write_element(scalar.type, scalar.data, result.scalar);
  return scalar;
}

interp::RunResult interpret(LoadedFile& file, const ir::Kernel& kernel, const Inputs& inputs,
                            const Options& options, Console& console, std::ostream& out) {
  const std::unique_ptr<interp::DeviceCode> device_code = load_device_code(file, options);
  Progress progress(console);
  interp::RunOptions run = run_options(options);
  run.device_code = device_code.get();
  run.print = [&](std::string_view text) { out << text; };
  run.progress = [&](int64_t done, int64_t all) {
    progress.set(fmt::format("{}: block {} of {}", kernel.name, done, all));
  };
  return interp::run(kernel, inputs.arguments, run);
}

}  // namespace

void run_kernel(LoadedFile& file, const ir::Kernel& kernel, const OutputRequest& request,
                const Options& options, Console& console, RunFindings& findings) {
  const std::vector<Output> outputs = outputs_of(kernel, request);
  if (!request.directory.empty()) check_output_paths(outputs, request, options);
  const Inputs inputs = load_inputs(kernel, options, run_options(options));
  std::error_code error;
  if (!request.directory.empty()) std::filesystem::create_directories(request.directory, error);
  if (error) {
    throw UsageError(fmt::format("cannot create '{}': {}", request.directory, error.message()));
  }

  interp::RunResult result = interpret(file, kernel, inputs, options, console, findings.output());
  for (Finding& finding : result.findings) {
    finding.scenario = inputs.scenario;
    findings.add(std::move(finding));
  }
  file.report_of(kernel).runs.push_back(inputs.scenario);
  // Getting past every `return` has been reported.
  const bool lacks_result = kernel.result && kernel.result->rank > 0 && result.tensor.shape.empty();
  if (!result.finished || lacks_result) return;

  for (const Output& output : outputs) {
    const interp::Tensor value = value_of(output, kernel, inputs, result);
    findings.output() << output.name << ": " << summarise(value) << "\n";
    if (request.directory.empty()) continue;
    write_file(path_of(output, request), to_npy(value));
  }
  for (const Output& output : outputs) {
    if (!output.expected) continue;
    const std::string& path = request.expected.at(output.name);
    const Agreement agreement = compare_with_array(
        value_of(output, kernel, inputs, result), *output.expected, request.tolerance,
        fmt::format("'{}', given for `{}`,", path, output.name));
    const std::string text =
        fmt::format("`{}` {} '{}': {}", output.name,
                    agreement.agrees ? "agrees with" : "differs from", path, agreement.detail);
    if (agreement.agrees) {
      findings.output() << printable(text) << "\n";
      continue;
    }
    Finding finding(codes::kUnexpectedOutput, output.location, text);
    finding.kernel = kernel.name;
    findings.add(std::move(finding));
  }
}

}  // namespace croq::driver
