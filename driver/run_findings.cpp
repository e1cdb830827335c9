#include "driver/run_findings.h"

#include <ostream>
#include <utility>

#include "driver/output.h"

namespace croq::driver {

RunFindings::RunFindings(api::LoadedFile& file, const Options& options, Console& console)
    : report_(file.report), options_(options), console_(console) {
  for (Finding& finding : std::exchange(report_.findings, {}))
    api::add_finding(file, std::move(finding), options, listener());
  if (options.format != Format::Text) return;
  const std::string count = render_left_out(report_, text_style(options, Sink::File));
  console.err << count;
  transcript_ << count;
}

api::RunListener RunFindings::listener() {
  return {.finding = [this](const Finding& finding) { print(finding); },
          .output = [this](std::string_view text) { output() << text; },
          .errors = [this](std::string_view text) { console_.err << text; }};
}

void RunFindings::print(const Finding& finding) {
  if (options_.format != Format::Text || is_left_out(finding, text_style(options_, Sink::File)))
    return;
  console_.out.flush();
  console_.err << render_text(finding, report_.sources, text_style(options_, console_.err_sink));
  transcript_ << render_text(finding, report_.sources, text_style(options_, Sink::File));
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
