#pragma once

#include <string>
#include <vector>

#include "driver/console.h"
#include "driver/options.h"
#include "support/report.h"

namespace croq::driver {

/// Says that the work on `path` was not done.
FileReport report_of_failure(const std::string& path, const Code& code, const std::string& message);

/// A report in JSON, SARIF or JUnit. It is printed only when its command has ended, so that it
/// tells of whatever decided the exit status, even a failure after the last kernel.
struct HeldReport {
  /// To `-o` or standard output if it is the command's result. Otherwise to standard error, and
  /// only if there is a file to report on.
  void print(bool is_result, const Options& options, Console& console) const;

  std::vector<FileReport> files;
};

}  // namespace croq::driver
