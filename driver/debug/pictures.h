#pragma once

#include <span>

#include "driver/options.h"
#include "support/report.h"

namespace croq::driver {

/// Writes the files of `--report` and `--trace`, if either was given. For the timelines it runs
/// each kernel again: on the scenarios of its findings, or else on one that it passed.
void write_pictures(std::span<const FileReport> reports, const Options& options);

}  // namespace croq::driver
