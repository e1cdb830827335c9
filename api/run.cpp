#include "api/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/device_code.h"
#include "api/layer_options.h"
#include "api/report.h"
#include "host/cpp_source.h"
#include "host/program.h"
#include "ir/query.h"
#include "verdict/severity.h"
#include "verdict/value/one_run.h"

namespace croq::api {
namespace {

/// The places of the tensor parameters that the kernel writes.
std::vector<size_t> written_parameters(const ir::Kernel& kernel) {
  const std::vector<bool> written = ir::written_buffers(kernel);
  std::vector<size_t> places;
  for (size_t nth = 0; nth < kernel.parameters.size(); ++nth) {
    const ir::Parameter& parameter = kernel.parameters[nth];
    if (parameter.kind == ir::ParameterKind::Tensor && written[parameter.buffer.index()])
      places.push_back(nth);
  }
  return places;
}

interp::Tensor result_of(const ir::Kernel& kernel, const interp::RunResult& result) {
  if (kernel.result->rank > 0) return result.tensor;
  interp::Tensor scalar = interp::Tensor::zeros(kernel.result->type, {});
  interp::write_element(scalar.type, scalar.data, result.scalar);
  return scalar;
}

}  // namespace

bool is_runnable(const LoadedFile& file) {
  return !has_errors(file.report.findings) &&
         file.valid_kernels().size() == file.report.kernels.size();
}

void add_finding(LoadedFile& file, Finding finding, const Options& options,
                 const RunListener& listener) {
  verdict::judge_on_given_inputs(finding);
  Findings& findings = file.report.findings;
  Findings earlier = std::exchange(findings, {std::move(finding)});
  finish_report(file.report, options, earlier);
  for (Finding& kept : std::exchange(findings, std::move(earlier))) {
    findings.push_back(std::move(kept));
    if (listener.finding) listener.finding(findings.back());
  }
}

KernelRun::KernelRun(LoadedFile& file, const ir::Kernel& kernel, const Options& options)
    : file_(file),
      kernel_(kernel),
      options_(options),
      inputs_(interp::load_inputs(kernel, options.inputs, run_options(options))) {}

std::vector<Output> KernelRun::outputs_of(const ir::Kernel& kernel) {
  std::vector<Output> outputs;
  for (const size_t place : written_parameters(kernel))
    outputs.push_back({kernel.parameters[place].name, kernel.parameters[place].location});
  if (kernel.result) {
    const bool taken = std::ranges::count(outputs, "result", &Output::name) > 0;
    outputs.push_back({taken ? "return" : "result", kernel.location});
  }
  return outputs;
}

std::vector<Output> outputs_after(const ir::Kernel& kernel,
                                  const std::vector<interp::Argument>& arguments,
                                  const interp::RunResult& result) {
  // Getting past every `return` has been reported.
  const bool lacks_result = kernel.result && kernel.result->rank > 0 && result.tensor.shape.empty();
  if (!result.finished || lacks_result) return {};

  std::vector<Output> outputs = KernelRun::outputs_of(kernel);
  auto output = outputs.begin();
  for (const size_t place : written_parameters(kernel)) (output++)->value = arguments[place].tensor;
  if (kernel.result) output->value = result_of(kernel, result);
  return outputs;
}

std::vector<Output> KernelRun::run(const RunListener& listener) && {
  const std::unique_ptr<interp::DeviceCode> device_code = load_device_code(file_, options_);
  interp::RunOptions how = run_options(options_);
  how.device_code = device_code.get();
  how.print = listener.output;
  how.progress = [&](int64_t done, int64_t all) {
    options_.progress(fmt::format("{}: block {} of {}", kernel_.name, done, all));
  };
  interp::RunResult result = interp::run(kernel_, inputs_.arguments, how);
  const auto is_note = [](const Finding& finding) { return finding.severity == Severity::Note; };
  const bool is_sound = result.finished && std::ranges::all_of(result.findings, is_note);
  for (Finding& finding : result.findings) {
    finding.scenario = inputs_.scenario;
    add_finding(file_, std::move(finding), options_, listener);
  }
  if (is_sound) {
    verdict::Options settings = verdict_options(options_);
    settings.device_code = device_code.get();
    if (auto found = verdict::check_after_run(kernel_, inputs_.scenario, settings,
                                              inputs_.arguments, result))
      add_finding(file_, std::move(found->finding), options_, listener);
  }
  file_.report_of(kernel_).runs.push_back(inputs_.scenario);
  return outputs_after(kernel_, inputs_.arguments, result);
}

bool run_program(LoadedFile& file, const std::vector<std::string>& arguments,
                 const Options& options, const RunListener& listener) {
  if (!host::may_define_main(file.report.sources)) return false;
  const auto report = [&](Finding finding) {
    add_finding(file, std::move(finding), options, listener);
  };
  host::Program program(file.module, file.report.sources, compile_options(options));
  for (const Finding& error : program.errors()) report(error);
  if (!program.has_main()) return !program.errors().empty();

  const std::unique_ptr<interp::DeviceCode> device_code = load_device_code(file, options);
  host::ProgramRun run{.arguments = arguments,
                       .options = run_options(options),
                       .report = report,
                       .output = listener.output,
                       .errors = listener.errors};
  run.arguments.insert(run.arguments.begin(), file.report.path);
  run.options.device_code = device_code.get();
  program.run(run);
  return true;
}

}  // namespace croq::api
