#include <fmt/core.h>

#include <algorithm>

#include "support/render/render.h"
#include "support/text.h"

namespace croq {
namespace {

struct Suite {
  std::string cases;
  int tests = 0;
  int failures = 0;
  int errors = 0;
};

/// The case named "" holds the findings that belong to no kernel.
void add_case(Suite& suite, const FileReport& report, const KernelReport& kernel, bool strict) {
  FileReport part{.sources = report.sources, .kernels = {kernel}};
  std::string failure;
  std::string incomplete;
  for (const Finding& finding : report.findings) {
    if (finding.kernel != kernel.name) continue;
    part.findings.push_back(finding);
    if (finding.code->finding_class == FindingClass::Unsupported) {
      incomplete = finding.message;
    } else if (failure.empty() &&
               finding.severity >= (strict ? Severity::Warning : Severity::Error)) {
      failure = finding.message;
    }
  }
  if (kernel.name.empty() && part.findings.empty()) return;
  for (const Comparison& comparison : kernel.comparisons) {
    if (!comparison.agrees && failure.empty()) failure = comparison.detail;
  }
  if (kernel.outcomes && incomplete.empty() &&
      std::any_of(kernel.outcomes->begin(), kernel.outcomes->end(),
                  [](const Outcome& outcome) { return outcome.verdict == Verdict::Unknown; })) {
    incomplete = "a property is unknown";
  }
  ++suite.tests;
  std::string element = "system-out";
  std::string attribute;
  if (!failure.empty() || !incomplete.empty()) {
    ++(failure.empty() ? suite.errors : suite.failures);
    element = failure.empty() ? "error" : "failure";
    attribute =
        fmt::format(" message=\"{}\"", escape_markup(failure.empty() ? incomplete : failure));
  }
  suite.cases += fmt::format(
      "    <testcase classname=\"{0}\" name=\"{1}\">\n      <{2}{3}>{4}</{2}>\n    </testcase>\n",
      escape_markup(report.path), escape_markup(kernel.name.empty() ? "(file)" : kernel.name),
      element, attribute, escape_markup(render_text(part, {})));
}

}  // namespace

std::string render_junit(std::span<const FileReport> reports, bool strict) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n";
  for (const FileReport& report : reports) {
    Suite suite;
    add_case(suite, report, {}, strict);
    for (const KernelReport& kernel : report.kernels) add_case(suite, report, kernel, strict);
    xml += fmt::format(
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\">\n{}  </testsuite>\n",
        escape_markup(report.path), suite.tests, suite.failures, suite.errors, suite.cases);
  }
  return xml + "</testsuites>\n";
}

}  // namespace croq
