#include "frontend/ignored.h"

#include "support/text.h"

namespace croq::frontend {
namespace {

constexpr std::string_view kMarker = "croq-ignore(";

void add_ignored(std::string_view line, Location place, std::vector<ir::Ignored>& ignored) {
  for (size_t at = line.find("//"); (at = line.find(kMarker, at)) != std::string_view::npos;) {
    at += kMarker.size();
    const size_t end = line.find("):", at);
    if (end == std::string_view::npos || trim(line.substr(end + 2)).empty()) return;
    const Code* code = find_code(line.substr(at, end - at));
    if (code != nullptr && code->finding_class != FindingClass::Unsupported)
      ignored.push_back({code, place.file, place.line});
  }
}

}  // namespace

std::vector<ir::Ignored> find_ignored(const Sources& sources) {
  std::vector<ir::Ignored> ignored;
  for (uint32_t nth = 0; nth < sources.size(); ++nth) {
    const SourceFile& file = sources[FileId(nth)];
    for (uint32_t line = 1; line <= file.line_count(); ++line)
      add_ignored(file.line(line), {FileId(nth), line}, ignored);
  }
  return ignored;
}

}  // namespace croq::frontend
