#include "support/finding.h"

#include <algorithm>

namespace croq {

std::string_view name_of(Severity severity) {
  switch (severity) {
    case Severity::Note: return "note";
    case Severity::Warning: return "warning";
    case Severity::Error: return "error";
  }
  return {};
}

std::string_view name_of(FindingClass finding_class) {
  switch (finding_class) {
    case FindingClass::Race: return "race";
    case FindingClass::Deadlock: return "deadlock";
    case FindingClass::Barrier: return "barrier";
    case FindingClass::Bounds: return "bounds";
    case FindingClass::Divisibility: return "divisibility";
    case FindingClass::Overflow: return "overflow";
    case FindingClass::Uninit: return "uninit";
    case FindingClass::Assert: return "assert";
    case FindingClass::Hardware: return "hardware";
    case FindingClass::Language: return "language";
    case FindingClass::Unsupported: return "unsupported";
    case FindingClass::Portability: return "portability";
    case FindingClass::Performance: return "performance";
    case FindingClass::Mismatch: return "mismatch";
    case FindingClass::Value: return "value";
  }
  return {};
}

bool has_errors(const Findings& findings) {
  return std::any_of(findings.begin(), findings.end(),
                     [](const Finding& finding) { return finding.severity == Severity::Error; });
}

}  // namespace croq
