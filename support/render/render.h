#pragma once

#include <span>
#include <string>

#include "support/report.h"

namespace croq {

struct TextStyle {
  bool colour = false;
  /// One line a finding, without source lines.
  bool brief = false;
};

std::string render_text(const Finding& finding, const Sources& sources, TextStyle style);
/// The findings, then what was shown about each kernel.
std::string render_text(const FileReport& report, TextStyle style);

std::string render_json(std::span<const FileReport> reports);
/// SARIF 2.1.0.
std::string render_sarif(std::span<const FileReport> reports);
/// One test case a kernel. With `strict`, a warning fails it.
std::string render_junit(std::span<const FileReport> reports, bool strict);

}  // namespace croq
