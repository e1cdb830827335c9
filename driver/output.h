#pragma once

#include <span>
#include <string>
#include <string_view>

#include "driver/console.h"
#include "driver/options.h"
#include "support/render/render.h"

namespace croq::driver {

TextStyle text_style(const Options& options, bool is_terminal);

/// Readies a report for printing: drops the findings that a comment silences, and gives each
/// confirmed one that lacks it a replay command. `earlier` are findings of the same file that are
/// printed already.
void finish_report(FileReport& report, const Options& options, const Findings& earlier = {});

/// The `croq debug` command that repeats a run.
std::string replay_command(const std::string& path, const std::string& kernel,
                           const Scenario& scenario, const Options& options);

int exit_status(std::span<const FileReport> reports, const Options& options);

std::string render_reports(std::span<const FileReport> reports, const Options& options,
                           bool is_terminal);

/// For commands whose result is no report. Throws `UsageError` for any format but text and JSON.
bool wants_json(const Options& options, std::string_view command);

/// Whether `-o` names a file.
bool writes_to_file(const Options& options);

/// Writes to the file of `-o`, or else to standard output.
void print_result(std::string_view text, const Options& options, Console& console);

/// For commands whose result is the reports: prints them, finished already, as `print_result`
/// does, and returns the exit status.
int print_reports(std::span<const FileReport> reports, const Options& options, Console& console);

/// For commands whose result is something else: finishes the report, prints it to standard error
/// and returns the exit status.
int print_aside(FileReport& report, const Options& options, Console& console);

}  // namespace croq::driver
