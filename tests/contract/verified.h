#pragma once

#include <string>
#include <vector>

#include "api/api.h"
#include "support/text.h"

namespace croq::api {

/// The kernel under these clauses, one on each line.
inline std::string with_contract(std::string_view clauses, std::string_view kernel) {
  std::string text;
  for (const std::string_view clause : split(clauses, '\n'))
    text += "//@ " + std::string(clause) + "\n";
  return text + std::string(kernel);
}

inline LoadedFile verified(const std::string& text, const Options& options = {},
                           const std::string& against = {}) {
  LoadedFile file = load_text("kernel.co", text, options);
  verify(file, options, {.suggest_fixes = false, .against = against});
  return file;
}

/// The first error or warning, as "error race-blocks"; otherwise "proved" or "tested" for safety.
inline std::string summary_of(const LoadedFile& file) {
  for (const Finding& finding : file.report.findings) {
    if (finding.severity != Severity::Note)
      return std::string(name_of(finding.severity)) + " " + std::string(finding.code->name);
  }
  for (const Property property : kSafetyProperties) {
    const Verdict verdict = file.report.kernels.at(0).outcomes.at(property).verdict;
    if (verdict != Verdict::Proved) return std::string(name_of(verdict));
  }
  return "proved";
}

}  // namespace croq::api
