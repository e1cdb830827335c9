#pragma once

#include <string>

#include "debugger/debuggee.h"
#include "frontend/frontend.h"

namespace croq::debugger::testing {

/// The last kernel of a text, compiled and ready to be debugged. It must have no dimensions.
class Compiled {
 public:
  explicit Compiled(const std::string& text)
      : compilation_(frontend::compile(sources_, sources_.add("test.co", text), {})),
        debuggee{compilation_.module.kernels.back(), sources_} {
    debuggee.make_arguments = [this] {
      return interp::make_arguments(debuggee.kernel, debuggee.scenario, debuggee.options);
    };
  }
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;

  /// Each error, with its line.
  std::string errors() const {
    std::string text;
    for (const Finding& finding : compilation_.findings) {
      if (finding.severity == Severity::Error)
        text += debuggee.line_text(finding.location) + ": " + finding.message + "\n";
    }
    return text;
  }

 private:
  Sources sources_;
  frontend::Compilation compilation_;

 public:
  Debuggee debuggee;
};

}  // namespace croq::debugger::testing
