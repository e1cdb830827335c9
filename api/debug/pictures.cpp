#include "api/debug/pictures.h"

#include <algorithm>

#include "api/debug/debuggee.h"
#include "support/error.h"

namespace croq::api {
namespace {

using debugger::IllustratedReport;

constexpr size_t kMaxFindingsPictured = 4;

debugger::Timeline picture(const std::shared_ptr<LoadedFile>& file, const ir::Kernel& kernel,
                           const Scenario& scenario,
                           const std::optional<debugger::FindingKey>& finding, Options options) {
  options.inputs.scenario = scenario;
  // A store may race with itself only because the values differ.
  const bool needs_values = finding && finding->code.starts_with("race") && scenario.blocks.empty();
  const auto arithmetic = needs_values ? interp::Arithmetic::Fast : interp::Arithmetic::CheckOnly;
  const auto without_timeline = [&](const std::exception& error) {
    return debugger::Timeline{kernel.name, scenario,
                              std::string("There is no timeline: ") + error.what()};
  };
  try {
    return debugger::record_timeline(*make_debuggee(file, kernel, std::move(options), arithmetic),
                                     finding);
  } catch (const UsageError& error) {
    return without_timeline(error);
  } catch (const Cancelled& error) {
    return without_timeline(error);
  }
}

/// A scenario that the kernel has been run on, if there is one.
std::optional<Scenario> known_run(const KernelReport& kernel) {
  const auto differing = std::ranges::find(kernel.comparisons, false, &Comparison::agrees);
  if (differing != kernel.comparisons.end()) return differing->scenario;
  return kernel.runs.empty() ? std::nullopt : std::optional(kernel.runs.front());
}

}  // namespace

IllustratedReport illustrate(const FileReport& report, const Options& options) {
  IllustratedReport illustrated{&report};
  std::shared_ptr<LoadedFile> file;
  try {
    // The text is the report's own, so its locations hold even if the file has changed since.
    file = std::make_shared<LoadedFile>(
        load_text(report.path, report.sources[FileId(0)].text(), options));
  } catch (const Cancelled&) {
    return illustrated;
  }
  for (const ir::Kernel* kernel : file->valid_kernels()) {
    size_t pictured = 0;
    for (size_t nth = 0; nth < report.findings.size() && pictured < kMaxFindingsPictured; ++nth) {
      const Finding& finding = report.findings[nth];
      if (finding.kernel != kernel->name || !finding.confirmed ||
          !property_of(finding.code->finding_class))
        continue;
      // A wrong value has its heat map, and no moment in a timeline.
      if (finding.code->finding_class == FindingClass::Value) continue;
      const debugger::FindingKey key{std::string(finding.code->name), finding.location.line};
      illustrated.pictures.push_back({picture(file, *kernel, finding.scenario, key, options), nth});
      ++pictured;
    }
    const auto entry = std::ranges::find(report.kernels, kernel->name, &KernelReport::name);
    if (pictured > 0 || entry == report.kernels.end()) continue;
    illustrated.pictures.push_back(
        {picture(file, *kernel, known_run(*entry).value_or(options.inputs.scenario), std::nullopt,
                 options)});
  }
  return illustrated;
}

}  // namespace croq::api
