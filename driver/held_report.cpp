#include "driver/held_report.h"

#include <ostream>

#include "driver/output.h"
#include "support/codes/fault.h"
#include "support/codes/language.h"

namespace croq::driver {

void HeldReport::add_failure(const std::string& path, int status, const std::string& message) {
  FileReport& report = files.emplace_back(FileReport{.path = path});
  report.findings.emplace_back(status == kUsage ? codes::kRefused : codes::kUnsupported,
                               Location{report.sources.add(path, "")}, message);
}

void HeldReport::print(bool is_result, const Options& options, Console& console) const {
  if (is_result) {
    print_result(render_reports(files, options, false), options, console);
  } else if (!files.empty()) {
    console.err << render_reports(files, options, false);
  }
}

}  // namespace croq::driver
