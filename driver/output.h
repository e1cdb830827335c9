#pragma once

#include <span>
#include <string>
#include <string_view>

#include "api/build.h"
#include "driver/console.h"
#include "driver/options.h"
#include "support/render/render.h"

namespace croq::driver {

TextStyle text_style(const Options& options, Sink sink);

int exit_status(std::span<const FileReport> reports, const Options& options);

std::string render_reports(std::span<const FileReport> reports, const Options& options, Sink sink);

/// For commands whose result is no report. Throws `UsageError` for any format but text and JSON.
bool wants_json(const Options& options, std::string_view command);

/// Whether `-o` names a file.
bool writes_to_file(const Options& options);

/// Where `print_result` writes.
Sink result_sink(const Options& options, const Console& console);

/// Writes to the file of `-o`, or else to standard output.
void print_result(std::string_view text, const Options& options, Console& console);

/// Writes the files of `--report` and `--trace`, if either was given.
void write_pictures(std::span<const FileReport> reports, const Options& options);

/// For commands whose result is the reports: prints them, finished already, as `print_result`
/// does, and returns the exit status.
int print_reports(std::span<const FileReport> reports, const Options& options, Console& console);

/// For commands whose result is something else: finishes the report, prints it to standard error
/// and returns the exit status.
int print_aside(FileReport& report, const Options& options, Console& console);

/// Prints it as the file's only finding, and returns the exit status.
int print_unfinished(const api::ChecksUnfinished& error, FileReport& report, const Options& options,
                     Console& console);

}  // namespace croq::driver
