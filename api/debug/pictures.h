#pragma once

#include "api/options.h"
#include "debugger/report/report.h"

namespace croq::api {

/// The report with timelines, for `debugger::render_page` and `render_trace`. It runs each kernel
/// again: on the scenarios of its findings, or else on one that it passed.
debugger::IllustratedReport illustrate(const FileReport& report, const Options& options);

}  // namespace croq::api
