#include "api/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "interp/arrays/array_files.h"
#include "support/codes/fault.h"
#include "support/text.h"
#include "verdict/severity.h"

namespace croq::api {

std::vector<std::string> replay_options(const Scenario& scenario, const Options& options) {
  const frontend::Options& language = options.frontend;
  std::vector<std::string> words;
  const auto add = [&](const char* option, const std::string& value) {
    words.insert(words.end(), {option, value});
  };
  for (const std::string& define : language.defines) add("-D", define);
  for (const std::string& directory : language.include_directories) add("-I", directory);
  for (const std::string& clause : language.requirements) add("--requires", clause);
  for (const std::string& clause : language.guarantees) add("--ensures", clause);
  if (language.target != &ir::default_target()) add("--arch", std::string(language.target->name));
  if (language.dialect)
    add("--dialect", language.dialect == ir::Dialect::Legacy ? "legacy" : "current");
  if (language.max_local_bytes)
    add("--max-local-mem-capacity", std::to_string(*language.max_local_bytes));
  if (language.prepack) words.emplace_back("--use-prepack");
  if (language.prepack_v2) words.emplace_back("--use-prepack-v2");
  for (const std::string& value : interp::option_values(options.inputs.files)) add("--arg", value);
  for (std::string& word : to_arguments(scenario)) words.push_back(std::move(word));
  return words;
}

std::string replay_command(const std::string& path, const std::string& kernel,
                           const Scenario& scenario, const Options& options) {
  std::vector<std::string> words = replay_options(scenario, options);
  words.insert(words.begin(), {"croq", "debug", path, "--kernel", kernel});
  for (std::string& word : words) word = shell_word(word);
  return joined(words, " ");
}

void finish_report(FileReport& report, const Options& options, const Findings& earlier) {
  verdict::drop_ignored(report);
  for (Finding& finding : report.findings) {
    if (!finding.confirmed || !finding.replay.empty() || finding.kernel.empty()) continue;
    finding.replay = replay_command(report.path, finding.kernel, finding.scenario, options);
    const auto may_come_first = [&](const Finding& other) {
      return &other != &finding && other.confirmed && other.kernel == finding.kernel;
    };
    // A run looks for skipped work, for holes in a parameter and for wrong values in large tensors
    // only when it is asked to.
    if (finding.code == &codes::kWorkSkipped || finding.code == &codes::kOutputNotWritten ||
        finding.code->finding_class == FindingClass::Value ||
        std::ranges::any_of(report.findings, may_come_first) ||
        std::ranges::any_of(earlier, may_come_first)) {
      finding.replay += fmt::format(" --finding {}:{}", finding.code->name, finding.location.line);
    }
  }
}

Status status_of(std::span<const FileReport> reports, const Options& options) {
  return croq::status_of(reports, options.strict, options.require_proof);
}

}  // namespace croq::api
