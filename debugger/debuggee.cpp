#include "debugger/debuggee.h"

#include "support/text.h"

namespace croq::debugger {

std::string Debuggee::line_text(Location location) const {
  constexpr size_t kMaxQuotedBytes = 200;
  if (!location.file) return "";
  return printable(trim(sources[location.file].line(location.line)).substr(0, kMaxQuotedBytes));
}

}  // namespace croq::debugger
