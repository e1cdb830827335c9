#include "frontend/reporter.h"

namespace croq::frontend {

Finding& Reporter::report(const Code& code, Location location, std::string message,
                          std::string hint) {
  Finding& finding = findings.emplace_back(code, location, std::move(message));
  finding.hint = std::move(hint);
  return finding;
}

void Reporter::fail(const Code& code, Location location, std::string message, std::string hint) {
  report(code, location, std::move(message), std::move(hint)).severity = Severity::Error;
  throw Abandoned{};
}

}  // namespace croq::frontend
