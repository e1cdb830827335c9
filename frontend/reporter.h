#pragma once

#include <string>

#include "support/codes/fault.h"
#include "support/codes/language.h"
#include "support/finding.h"

namespace croq::frontend {

/// Thrown once a mistake is reported, to abandon the statement that holds it.
struct Abandoned {};

/// Collects the findings of one stage.
class Reporter {
 public:
  /// The reference lasts until the next report.
  Finding& report(const Code& code, Location location, std::string message, std::string hint = {});
  /// Reports an error, whatever the code's usual severity, and throws `Abandoned`.
  [[noreturn]] void fail(const Code& code, Location location, std::string message,
                         std::string hint = {});

  Findings findings;
};

}  // namespace croq::frontend
