#include "api/debug/expecting.h"

#include "api/debug/debuggee.h"
#include "interp/arrays/array_files.h"
#include "support/system/overwrite.h"

namespace croq::api {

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

}  // namespace croq::api
