#include "driver/held_report.h"

#include <ostream>

#include "driver/output.h"

namespace croq::driver {

FileReport report_of_failure(const std::string& path, const Code& code,
                             const std::string& message) {
  FileReport report{.path = path};
  report.findings.emplace_back(code, Location{report.sources.add(path, "")}, message);
  return report;
}

void HeldReport::print(bool is_result, const Options& options, Console& console) const {
  if (is_result) {
    print_result(render_reports(files, options, Sink::File), options, console);
  } else if (!files.empty()) {
    console.err << render_reports(files, options, Sink::File);
  }
}

}  // namespace croq::driver
