#include "verdict/severity.h"

#include <algorithm>

#include "frontend/ignored.h"
#include "support/codes/fault.h"

namespace croq::verdict {
namespace {

bool is_silenced(const Finding& finding, const std::vector<ir::Ignored>& ignored) {
  // A kernel with a language error was not analysed, so silence would pass it unseen.
  if (finding.severity == Severity::Error && !finding.confirmed) return false;
  return std::ranges::any_of(ignored, [&](const ir::Ignored& comment) {
    return comment.code == finding.code && comment.file == finding.location.file &&
           comment.line == finding.location.line;
  });
}

}  // namespace

void judge_on_given_inputs(Finding& finding) {
  // How much precision is enough is the author's to say, on any inputs.
  if (finding.confirmed && finding.severity == Severity::Warning &&
      finding.code != &codes::kPrecisionLost && property_of(finding.code->finding_class)) {
    finding.severity = Severity::Error;
  }
}

void drop_ignored(FileReport& report) {
  const std::vector<ir::Ignored> ignored = frontend::find_ignored(report.sources);
  std::erase_if(report.findings,
                [&](const Finding& finding) { return is_silenced(finding, ignored); });
}

}  // namespace croq::verdict
