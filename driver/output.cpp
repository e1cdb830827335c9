#include "driver/output.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <ostream>

#include "driver/debug/pictures.h"
#include "driver/held_report.h"
#include "frontend/ignored.h"
#include "support/error.h"
#include "support/files.h"
#include "support/status.h"
#include "support/text.h"

namespace croq::driver {
namespace {

bool is_silenced(const Finding& finding, const std::vector<ir::Ignored>& ignored) {
  // A kernel with a language error was not analysed, so silence would pass it unseen.
  if (finding.severity == Severity::Error && !finding.confirmed) return false;
  return std::ranges::any_of(ignored, [&](const ir::Ignored& comment) {
    return comment.code == finding.code && comment.file == finding.location.file &&
           comment.line == finding.location.line;
  });
}

bool has_proof(const KernelReport& kernel) {
  return kernel.outcomes &&
         std::any_of(kernel.outcomes->begin(), kernel.outcomes->end(),
                     [](const Outcome& outcome) { return outcome.verdict == Verdict::Proved; });
}

std::string summary(std::span<const FileReport> reports) {
  int64_t kernels = 0;
  int64_t errors = 0;
  int64_t warnings = 0;
  for (const FileReport& report : reports) {
    kernels += std::ssize(report.kernels);
    for (const Finding& finding : report.findings) {
      errors += finding.severity == Severity::Error ? 1 : 0;
      warnings += finding.severity == Severity::Warning ? 1 : 0;
    }
  }
  return fmt::format("{} in {}: {}, {}\n", counted(kernels, "kernel"),
                     counted(std::ssize(reports), "file"), counted(errors, "error"),
                     counted(warnings, "warning"));
}

std::string render_all_text(std::span<const FileReport> reports, TextStyle style) {
  std::string text;
  bool proved = false;
  for (const FileReport& report : reports) {
    const std::string body = render_text(report, style);
    if (reports.size() > 1 && !body.empty()) text += "== " + printable(report.path) + "\n";
    text += body;
    proved = proved || std::any_of(report.kernels.begin(), report.kernels.end(), has_proof);
  }
  if (proved && !style.brief) {
    text +=
        "Proofs assume the asserts, dimensions of at least 1, tensors under 2^31 elements, grids "
        "that "
        "the GPU can launch and parameters that do not overlap.\n";
  }
  return reports.size() > 1 ? text + summary(reports) : text;
}

void hold(std::span<const FileReport> reports, HeldReport& held) {
  held.files.insert(held.files.end(), reports.begin(), reports.end());
}

}  // namespace

TextStyle text_style(const Options& options, bool is_terminal) {
  const char* refusal = std::getenv("NO_COLOR");
  const bool wanted = is_terminal && (refusal == nullptr || *refusal == '\0');
  return {.colour = options.colour == Colour::Auto ? wanted : options.colour == Colour::Always,
          .brief = options.brief};
}

void finish_report(FileReport& report, const Options& options, const Findings& earlier) {
  const std::vector<ir::Ignored> ignored = frontend::find_ignored(report.sources);
  std::erase_if(report.findings,
                [&](const Finding& finding) { return is_silenced(finding, ignored); });
  for (Finding& finding : report.findings) {
    if (!finding.confirmed || !finding.replay.empty() || finding.kernel.empty()) continue;
    finding.replay = replay_command(report.path, finding.kernel, finding.scenario, options);
    const auto may_come_first = [&](const Finding& other) {
      return &other != &finding && other.confirmed && other.kernel == finding.kernel;
    };
    if (std::ranges::any_of(report.findings, may_come_first) ||
        std::ranges::any_of(earlier, may_come_first)) {
      finding.replay += fmt::format(" --finding {}:{}", finding.code->name, finding.location.line);
    }
  }
}

std::string replay_command(const std::string& path, const std::string& kernel,
                           const Scenario& scenario, const Options& options) {
  const frontend::Options& language = options.frontend;
  std::vector<std::string> words = {"croq", "debug", path, "--kernel", kernel};
  const auto add = [&](const char* option, const std::string& value) {
    words.insert(words.end(), {option, value});
  };
  for (const std::string& define : language.defines) add("-D", define);
  for (const std::string& directory : language.include_directories) add("-I", directory);
  if (language.target != &ir::default_target()) add("--arch", std::string(language.target->name));
  if (language.dialect)
    add("--dialect", language.dialect == ir::Dialect::Legacy ? "legacy" : "current");
  if (language.max_local_bytes)
    add("--max-local-mem-capacity", std::to_string(*language.max_local_bytes));
  if (language.prepack) words.emplace_back("--use-prepack");
  if (language.prepack_v2) words.emplace_back("--use-prepack-v2");
  for (const auto& [name, file] : options.tensor_files) add("--arg", name + "=" + file);
  for (std::string& word : to_arguments(scenario)) words.push_back(std::move(word));
  for (std::string& word : words) word = shell_word(word);
  return joined(words, " ");
}

int exit_status(std::span<const FileReport> reports, const Options& options) {
  return exit_code(status_of(reports, options.strict, options.require_proof));
}

std::string render_reports(std::span<const FileReport> reports, const Options& options,
                           bool is_terminal) {
  switch (options.format) {
    case Format::Text: return render_all_text(reports, text_style(options, is_terminal));
    case Format::Json: return render_json(reports);
    case Format::Sarif: return render_sarif(reports, options.strict, options.require_proof);
    case Format::Junit: return render_junit(reports, options.strict, options.require_proof);
  }
  return {};
}

bool wants_json(const Options& options, std::string_view command) {
  if (options.format != Format::Text && options.format != Format::Json) {
    throw UsageError(fmt::format("`croq {}` prints only text or json", command));
  }
  return options.format == Format::Json;
}

bool writes_to_file(const Options& options) {
  return !options.output.empty() && options.output != "-";
}

void print_result(std::string_view text, const Options& options, Console& console) {
  if (writes_to_file(options)) {
    write_file(options.output, text);
  } else {
    console.out << text;
  }
}

int print_reports(std::span<const FileReport> reports, const Options& options, Console& console) {
  if (console.held != nullptr) {
    hold(reports, *console.held);
  } else {
    const bool is_terminal = console.out_is_terminal && !writes_to_file(options);
    print_result(render_reports(reports, options, is_terminal), options, console);
  }
  write_pictures(reports, options);
  return exit_status(reports, options);
}

int print_aside(FileReport& report, const Options& options, Console& console) {
  finish_report(report, options);
  if (console.held != nullptr) {
    hold({&report, 1}, *console.held);
  } else {
    console.err << render_reports({&report, 1}, options, console.err_is_terminal);
  }
  return exit_status({&report, 1}, options);
}

}  // namespace croq::driver
