#include "driver/run/findings.h"

#include <ostream>
#include <utility>

#include "driver/debug/pictures.h"
#include "driver/output.h"

namespace croq::driver {

RunFindings::RunFindings(FileReport& report, const Options& options, Console& console)
    : report_(report), options_(options), console_(console) {
  for (Finding& finding : std::exchange(report.findings, {})) add(std::move(finding));
}

void RunFindings::add(Finding finding) {
  // Whatever shape or data it needed, the user has given just those.
  if (finding.confirmed && finding.severity == Severity::Warning &&
      property_of(finding.code->finding_class)) {
    finding.severity = Severity::Error;
  }
  Findings earlier = std::exchange(report_.findings, {std::move(finding)});
  finish_report(report_, options_, earlier);
  for (Finding& kept : std::exchange(report_.findings, std::move(earlier))) {
    if (options_.format == Format::Text) {
      console_.out.flush();
      console_.err << render_text(kept, report_.sources,
                                  text_style(options_, console_.err_is_terminal));
      transcript_ << render_text(kept, report_.sources, text_style(options_, false));
    }
    report_.findings.push_back(std::move(kept));
  }
}

std::ostream& RunFindings::output() {
  if (options_.format != Format::Text) return console_.err;
  return writes_to_file(options_) ? transcript_ : console_.out;
}

int RunFindings::finish() {
  if (options_.format != Format::Text) return print_reports({&report_, 1}, options_, console_);
  if (writes_to_file(options_)) print_result(transcript_.str(), options_, console_);
  write_pictures({&report_, 1}, options_);
  return exit_status({&report_, 1}, options_);
}

}  // namespace croq::driver
