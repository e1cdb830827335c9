#include "api/verify.h"

#include "api/device_code.h"
#include "api/layer_options.h"
#include "api/reference.h"
#include "api/report.h"
#include "support/text.h"
#include "verdict/verify.h"

namespace croq::api {

void verify(LoadedFile& file, const Options& options, const VerifyOptions& how) {
  const std::unique_ptr<interp::DeviceCode> device_code = load_device_code(file, options);
  verdict::Options settings = verdict_options(options);
  settings.device_code = device_code.get();
  settings.smt_directory = how.smt_directory;
  const frontend::Options language = frontend_options(options);
  std::optional<ReferenceFile> reference;
  if (!how.against.empty()) reference.emplace(how.against, options);
  for (const ir::Kernel* kernel : file.valid_kernels()) {
    if (reference) settings.reference = reference->for_kernel(*kernel);
    file.report_of(*kernel) = verdict::verify_kernel(file.report, *kernel, settings,
                                                     how.suggest_fixes ? &language : nullptr);
  }
  for (KernelReport& kernel : file.report.kernels) {
    if (kernel.outcomes.empty()) verdict::judge_invalid(kernel, file.report.findings);
  }
  finish_report(file.report, options);
  for (Finding& finding : file.report.findings) {
    if (reference && !finding.replay.empty() && finding.code->finding_class == FindingClass::Value)
      finding.replay += " --against " + shell_word(how.against);
  }
}

}  // namespace croq::api
