#pragma once

#include <span>

#include "api/options.h"
#include "support/report.h"
#include "support/status.h"

namespace croq::api {

/// The options that repeat a run of a kernel, a word each.
std::vector<std::string> replay_options(const Scenario& scenario, const Options& options);
/// The whole `croq debug` command.
std::string replay_command(const std::string& path, const std::string& kernel,
                           const Scenario& scenario, const Options& options);

/// Readies a report to be shown: drops the findings that a comment silences, and gives each
/// confirmed one that lacks it a replay command. `earlier` are findings of the same file that have
/// been shown already. Calling it again changes nothing.
void finish_report(FileReport& report, const Options& options, const Findings& earlier = {});

/// Whether finished reports pass, by the options' `strict` and `require_proof`.
Status status_of(std::span<const FileReport> reports, const Options& options);

}  // namespace croq::api
