#include "api/debug/expecting.h"

#include <algorithm>
#include "api/debug/debuggee.h"
#include "api/layer_options.h"
#include "api/reference.h"
#include "interp/arguments.h"
#include "interp/arrays/array_files.h"
#include "ir/contract.h"
#include "ir/query.h"
#include "support/system/overwrite.h"
#include "verdict/unwritten.h"
#include "verdict/value/one_run.h"

namespace croq::api {
namespace {

/// Beyond this, the debugger opens at once and leaves the values unchecked.
constexpr int64_t kMaxElementsChecked = 1 << 20;

bool has_small_inputs(const debugger::Debuggee& debuggee) {
  const ir::Kernel& kernel = debuggee.kernel;
  int64_t elements = 0;
  for (const ir::Parameter& parameter : kernel.parameters) {
    if (!parameter.buffer) continue;
    const std::vector<int64_t> shape = interp::shape_in(kernel, parameter, debuggee.scenario);
    elements += std::min(interp::element_count(shape), kMaxElementsChecked + 1);
  }
  return elements <= kMaxElementsChecked;
}

std::shared_ptr<const debugger::Debuggee> with_mismatch(
    const std::shared_ptr<const debugger::Debuggee>& plain, debugger::Mismatch mismatch) {
  // The copy refers to what the original keeps alive.
  const auto both =
      std::make_shared<std::pair<std::shared_ptr<const debugger::Debuggee>, debugger::Debuggee>>(
          plain, *plain);
  both->second.mismatches.push_back(std::move(mismatch));
  return {both, &both->second};
}

}  // namespace

ExpectingDebuggee make_expecting_debuggee(const std::shared_ptr<LoadedFile>& file,
                                          const ir::Kernel& kernel, const Expectation& expectation,
                                          Options options) {
  if (expectation.files.empty()) return {make_debuggee(file, kernel, std::move(options))};
  const ExpectedOutputs expected(kernel, expectation, options);
  const std::shared_ptr<const debugger::Debuggee> plain = make_debuggee(file, kernel, options);
  const std::vector<interp::Argument> arguments = plain->make_arguments();
  const interp::RunResult result = interp::run(kernel, arguments, plain->options);
  std::vector<Agreement> agreements =
      expected.compare(*file, outputs_after(kernel, arguments, result), plain->scenario);

  const auto debuggee = std::make_shared<debugger::Debuggee>(*plain);
  for (const Agreement& agreement : agreements) {
    if (!agreement.agrees)
      debuggee->mismatches.push_back(
          {agreement.findings.front(), agreement.element, agreement.writes});
  }
  // This also keeps alive what the copy refers to.
  debuggee->save = [plain, read = interp::paths_of(expectation.files)](
                       const std::string& path, const interp::Tensor& tensor) {
    refuse_to_overwrite("save", path, read);
    plain->save(path, tensor);
  };
  return {debuggee, std::move(agreements)};
}

std::shared_ptr<const debugger::Debuggee> with_value_check(
    std::shared_ptr<const debugger::Debuggee> plain, const ValueCheck& how,
    const Options& options) {
  verdict::Options settings = verdict_options(options);
  settings.device_code = plain->options.device_code;
  std::optional<ReferenceFile> reference;
  if (!how.against.empty())
    settings.reference = reference.emplace(how.against, options).for_kernel(plain->kernel);
  if (!reference && !how.is_replay && !has_small_inputs(*plain)) return plain;
  std::optional<verdict::ValueFinding> found =
      verdict::check_one_run(plain->kernel, plain->scenario, settings,
                             how.is_replay ? verdict::Reason::Replay : verdict::Reason::Check);
  if (!found || !found->finding.confirmed) return plain;
  return with_mismatch(
      plain, {std::move(found->finding), found->element, found->writes, found->stmt, found->visit});
}

std::shared_ptr<const debugger::Debuggee> with_coverage_check(
    std::shared_ptr<const debugger::Debuggee> plain, uint32_t line) {
  const ir::Kernel& kernel = plain->kernel;
  const std::vector<bool> written = ir::written_buffers(kernel);
  for (const ir::Parameter& parameter : kernel.parameters) {
    if (!parameter.buffer || !written[parameter.buffer.index()] || parameter.location.line != line)
      continue;
    if (auto found =
            verdict::find_unwritten(kernel, parameter.buffer, plain->scenario, plain->options))
      plain = with_mismatch(plain, {std::move(*found)});
  }
  return plain;
}

}  // namespace croq::api
