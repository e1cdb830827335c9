#include <fmt/core.h>

#include <algorithm>

#include "support/render/render.h"
#include "support/status.h"
#include "support/text.h"

namespace croq {
namespace {

struct Suite {
  std::string cases;
  int tests = 0;
  int failures = 0;
  int errors = 0;
};

/// `part` holds one kernel, or none for the findings of the file itself.
void add_case(Suite& suite, const FileReport& part, bool strict, bool require_proof) {
  Status status = Status::Passed;
  std::string message;
  const auto weigh = [&](Status other, const std::string& reason) {
    if (other > status) message = reason;
    status = std::max(status, other);
  };
  for (const Finding& finding : part.findings) weigh(status_of(finding, strict), finding.message);
  for (const KernelReport& kernel : part.kernels) {
    for (const Shortfall& shortfall : shortfalls_of(kernel, require_proof))
      weigh(shortfall.status, shortfall.message);
  }
  ++suite.tests;
  std::string element = "system-out";
  std::string attribute;
  if (status != Status::Passed) {
    ++(status == Status::Failed ? suite.failures : suite.errors);
    element = status == Status::Failed ? "failure" : "error";
    attribute = fmt::format(" message=\"{}\"", escape_markup(message));
  }
  suite.cases += fmt::format(
      "    <testcase classname=\"{0}\" name=\"{1}\">\n      <{2}{3}>{4}</{2}>\n    </testcase>\n",
      escape_markup(part.path),
      escape_markup(part.kernels.empty() ? "(file)" : part.kernels[0].name), element, attribute,
      escape_markup(render_text(part, {})));
}

Suite suite_of(const FileReport& report, bool strict, bool require_proof) {
  Suite suite;
  FileReport part{.path = report.path, .sources = report.sources, .findings = report.findings};
  std::erase_if(part.findings, [&](const Finding& finding) {
    return std::ranges::count(report.kernels, finding.kernel, &KernelReport::name) > 0;
  });
  if (!part.findings.empty()) add_case(suite, part, strict, require_proof);
  for (const KernelReport& kernel : report.kernels) {
    part.kernels = {kernel};
    part.findings = report.findings;
    std::erase_if(part.findings,
                  [&](const Finding& finding) { return finding.kernel != kernel.name; });
    add_case(suite, part, strict, require_proof);
  }
  return suite;
}

}  // namespace

std::string render_junit(std::span<const FileReport> reports, bool strict, bool require_proof) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n";
  for (const FileReport& report : reports) {
    const Suite suite = suite_of(report, strict, require_proof);
    xml += fmt::format(
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\">\n{}  </testsuite>\n",
        escape_markup(report.path), suite.tests, suite.failures, suite.errors, suite.cases);
  }
  return xml + "</testsuites>\n";
}

}  // namespace croq
