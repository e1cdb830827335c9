#include "driver/output.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <ostream>

#include "api/debug/pictures.h"
#include "api/report.h"
#include "driver/held_report.h"
#include "support/error.h"
#include "support/status.h"
#include "support/system/files.h"
#include "support/text.h"

namespace croq::driver {
namespace {

bool has_proof(const KernelReport& kernel) {
  return std::ranges::any_of(
      kernel.outcomes, [](const auto& entry) { return entry.second.verdict == Verdict::Proved; });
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
        "Proofs assume the asserts and `requires`, dimensions of at least 1 and tensors under 2^31 "
        "elements unless those say otherwise, grids that the GPU can launch and parameters that do "
        "not overlap.\n";
  }
  return reports.size() > 1 ? text + summary(reports) : text;
}

void hold(std::span<const FileReport> reports, HeldReport& held) {
  held.files.insert(held.files.end(), reports.begin(), reports.end());
}

}  // namespace

TextStyle text_style(const Options& options, Sink sink) {
  const char* refusal = std::getenv("NO_COLOR");
  const bool wanted = sink == Sink::Terminal && (refusal == nullptr || *refusal == '\0');
  return {.colour = options.colour == Colour::Auto ? wanted : options.colour == Colour::Always,
          .brief = options.brief,
          .portability = options.shows_portability || options.frontend.for_choreo};
}

int exit_status(std::span<const FileReport> reports, const Options& options) {
  return exit_code(api::status_of(reports, options));
}

std::string render_reports(std::span<const FileReport> reports, const Options& options, Sink sink) {
  switch (options.format) {
    case Format::Text: return render_all_text(reports, text_style(options, sink));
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

Sink result_sink(const Options& options, const Console& console) {
  return writes_to_file(options) ? Sink::File : console.out_sink;
}

void print_result(std::string_view text, const Options& options, Console& console) {
  if (writes_to_file(options)) {
    write_file(options.output, text);
  } else {
    console.out << text;
  }
}

void write_pictures(std::span<const FileReport> reports, const Options& options) {
  if (options.report_file.empty() && options.trace_file.empty()) return;
  std::vector<debugger::IllustratedReport> illustrated;
  for (const FileReport& report : reports) illustrated.push_back(api::illustrate(report, options));
  if (!options.report_file.empty())
    write_file(options.report_file, debugger::render_page(illustrated));
  if (!options.trace_file.empty())
    write_file(options.trace_file, debugger::render_trace(illustrated));
}

int print_reports(std::span<const FileReport> reports, const Options& options, Console& console) {
  if (console.held != nullptr) {
    hold(reports, *console.held);
  } else {
    print_result(render_reports(reports, options, result_sink(options, console)), options, console);
  }
  write_pictures(reports, options);
  return exit_status(reports, options);
}

int print_aside(FileReport& report, const Options& options, Console& console) {
  api::finish_report(report, options);
  if (console.held != nullptr) {
    hold({&report, 1}, *console.held);
  } else {
    console.err << render_reports({&report, 1}, options, console.err_sink);
  }
  return exit_status({&report, 1}, options);
}

int print_unfinished(const api::ChecksUnfinished& error, FileReport& report, const Options& options,
                     Console& console) {
  report.findings = {error.finding};
  print_aside(report, options, console);
  return kIncomplete;
}

}  // namespace croq::driver
