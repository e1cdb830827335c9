#include "api/debug/debuggee.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/device_code.h"
#include "api/layer_options.h"
#include "interp/arrays/array_files.h"
#include "interp/npy.h"
#include "support/system/files.h"
#include "support/system/overwrite.h"
#include "verdict/verify.h"

namespace croq::api {
namespace {

/// Preprocesses the expression as part of a kernel at the end of the file.
std::string expand_macros(const SourceFile& source, const frontend::Options& options,
                          const std::string& expression) {
  constexpr std::string_view kOpening = "croq_expression_begins";
  constexpr std::string_view kClosing = "croq_expression_ends";
  Sources sources;
  const FileId file = sources.add(
      source.path(), fmt::format("{}\n\n__co__ void croq_expression() {{ {} {}\n{} }}\n",
                                 source.text(), kOpening, expression, kClosing));
  Findings ignored;
  const std::string text = frontend::preprocess(sources, file, options, ignored);
  const size_t begin = text.rfind(kOpening);
  const size_t end = text.rfind(kClosing);
  if (begin == std::string::npos || end == std::string::npos || end < begin) return expression;
  return text.substr(begin + kOpening.size(), end - begin - kOpening.size());
}

bool lacks_a_dimension(const ir::Kernel& kernel, const Options& options) {
  return !options.inputs.has_tensors() &&
         std::ranges::any_of(kernel.dimensions, [&](ir::VariableId id) {
           return !options.inputs.scenario.shape.contains(kernel[id].name);
         });
}

struct Holder {
  std::shared_ptr<LoadedFile> file;
  Options options;
  std::unique_ptr<interp::DeviceCode> device_code;
  debugger::Debuggee debuggee;
  /// Made to learn the scenario, and kept for the first run.
  std::optional<std::vector<interp::Argument>> unused_arguments;
};

}  // namespace

std::shared_ptr<const debugger::Debuggee> make_debuggee(
    std::shared_ptr<LoadedFile> file, const ir::Kernel& kernel, Options options,
    std::optional<interp::Arithmetic> arithmetic) {
  if (lacks_a_dimension(kernel, options))
    options.inputs.scenario =
        verdict::choose_scenarios(kernel, verdict_options(options), 1).front();
  std::unique_ptr<interp::DeviceCode> device_code = load_device_code(*file, options);
  interp::RunOptions run = run_options(options);
  run.arithmetic = arithmetic.value_or(run.arithmetic);
  run.device_code = device_code.get();
  interp::Inputs inputs = interp::load_inputs(kernel, options.inputs, run);
  const Sources& sources = file->report.sources;
  const auto holder = std::make_shared<Holder>(Holder{std::move(file),
                                                      std::move(options),
                                                      std::move(device_code),
                                                      {kernel, sources, inputs.scenario, run},
                                                      std::move(inputs.arguments)});
  Holder& held = *holder;
  held.debuggee.make_arguments = [&held] {
    if (held.unused_arguments) return *std::exchange(held.unused_arguments, std::nullopt);
    return interp::load_inputs(held.debuggee.kernel, held.options.inputs, held.debuggee.options)
        .arguments;
  };
  held.debuggee.expand_macros = [&held](const std::string& expression) {
    return expand_macros(held.debuggee.sources[FileId(0)], held.options.frontend, expression);
  };
  held.debuggee.save = [&held](const std::string& path, const interp::Tensor& tensor) {
    refuse_to_overwrite("save", path, interp::paths_of(held.options.inputs.files));
    write_file(path, interp::to_npy(tensor));
  };
  return {holder, &held.debuggee};
}

}  // namespace croq::api
