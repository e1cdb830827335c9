#pragma once

#include <span>
#include <string>

#include "support/report.h"

namespace croq {

struct TextStyle {
  bool colour = false;
  /// One line a finding, without source lines.
  bool brief = false;
  /// Whether portability notes are shown. If not, one line counts them.
  bool portability = true;
};

/// Whether the style leaves it to `render_left_out`.
bool is_left_out(const Finding& finding, TextStyle style);
/// One line for all such findings of a file, or nothing.
std::string render_left_out(const FileReport& report, TextStyle style);

std::string render_text(const Finding& finding, const Sources& sources, TextStyle style);
/// The findings, then what was shown about each kernel.
std::string render_text(const FileReport& report, TextStyle style);

std::string render_json(std::span<const FileReport> reports);
/// SARIF 2.1.0. Exactly what keeps the exit status from being 0 has the level `error`. Paths
/// under the working directory are relative to it.
std::string render_sarif(std::span<const FileReport> reports, bool strict = false,
                         bool require_proof = false);
/// One test case a kernel. What gives exit status 1 is a failure, and 2 or 3 an error.
std::string render_junit(std::span<const FileReport> reports, bool strict,
                         bool require_proof = false);

}  // namespace croq
