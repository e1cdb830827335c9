#include "support/status.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/codes/fault.h"
#include "support/codes/language.h"
#include "support/text.h"

namespace croq {

Status status_of(const Finding& finding, bool strict) {
  if (finding.code == &codes::kRefused) return Status::Refused;
  if (finding.severity == Severity::Note) return Status::Passed;
  if (finding.code->finding_class == FindingClass::Unsupported) return Status::Incomplete;
  return strict || finding.severity == Severity::Error ? Status::Failed : Status::Passed;
}

std::vector<Shortfall> shortfalls_of(const KernelReport& kernel, bool require_proof) {
  std::vector<Shortfall> shortfalls;
  for (const Comparison& comparison : kernel.comparisons) {
    if (comparison.agrees) continue;
    shortfalls.push_back({&codes::kResultDiffers, Status::Failed, comparison.detail});
  }
  std::vector<std::string> weak;
  for (const auto& [property, outcome] : kernel.outcomes) {
    if (require_proof ? outcome.verdict == Verdict::Proved : outcome.verdict != Verdict::Unknown)
      continue;
    weak.push_back(fmt::format("{} is {}", name_of(property), name_of(outcome.verdict)));
  }
  if (!weak.empty()) {
    shortfalls.push_back({&codes::kNotProved, Status::Incomplete,
                          fmt::format("`{}` is not proved: {}", kernel.name, joined(weak))});
  }
  return shortfalls;
}

Status status_of(std::span<const FileReport> reports, bool strict, bool require_proof) {
  Status status = Status::Passed;
  for (const FileReport& report : reports) {
    for (const Finding& finding : report.findings)
      status = std::max(status, status_of(finding, strict));
    for (const KernelReport& kernel : report.kernels) {
      for (const Shortfall& shortfall : shortfalls_of(kernel, require_proof))
        status = std::max(status, shortfall.status);
    }
  }
  return status;
}

int exit_code(Status status) {
  switch (status) {
    case Status::Passed: return 0;
    case Status::Failed: return 1;
    case Status::Refused: return 2;
    case Status::Incomplete: return 3;
  }
  return 3;
}

}  // namespace croq
