#include "host/clang_output.h"

#include <fmt/core.h>

#include <optional>

#include "host/device_hooks.h"
#include "support/codes/fault.h"
#include "support/error.h"
#include "support/system/files.h"
#include "support/text.h"

namespace croq::host {
namespace {

constexpr size_t kMaxHeaderBytes = size_t{16} << 20;
constexpr size_t kMaxNotes = 3;

struct Diagnostic {
  bool is_note = false;
  std::string path;
  uint32_t line = 0;
  uint32_t column = 0;
  std::string message;
};

/// Removes a trailing ":NUMBER".
std::optional<int64_t> take_number(std::string_view& place) {
  const size_t colon = place.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::optional<int64_t> number = parse_integer(place.substr(colon + 1));
  if (number) place = place.substr(0, colon);
  return number;
}

std::optional<Diagnostic> parse_line(std::string_view line) {
  for (const std::string_view marker : {": error: ", ": fatal error: ", ": note: "}) {
    const size_t at = line.find(marker);
    if (at == std::string_view::npos) continue;
    std::string_view place = line.substr(0, at);
    const std::optional<int64_t> column = take_number(place);
    const std::optional<int64_t> number = take_number(place);
    if (!column || !number) continue;
    return Diagnostic{marker == ": note: ", std::string(place), static_cast<uint32_t>(*number),
                      static_cast<uint32_t>(*column), std::string(line.substr(at + marker.size()))};
  }
  return std::nullopt;
}

}  // namespace

FileId file_named(const std::string& path, Sources& sources) {
  for (size_t index = 0; index < sources.size(); ++index) {
    if (sources[FileId(index)].path() == path) return FileId(index);
  }
  try {
    return sources.add(path, read_file(path, kMaxHeaderBytes));
  } catch (const UsageError&) {
    return {};
  }
}

Findings parse_errors(std::string_view output, std::string_view runtime_directory,
                      Sources& sources) {
  const Location whole_file{FileId(0)};
  Findings findings;
  for (const std::string_view line : split(output, '\n')) {
    const std::optional<Diagnostic> diagnostic = parse_line(line);
    if (!diagnostic) continue;
    const FileId file = hooks::is_library_file(diagnostic->path, runtime_directory)
                            ? FileId()
                            : file_named(diagnostic->path, sources);
    const Location place = file ? Location{file, diagnostic->line, diagnostic->column} : whole_file;
    if (!diagnostic->is_note) {
      findings.emplace_back(codes::kCppError, place, diagnostic->message);
    } else if (file && !findings.empty() && findings.back().location == whole_file) {
      findings.back().location = place;
      findings.back().label = diagnostic->message;
    } else if (file && !findings.empty() && findings.back().related.size() < kMaxNotes) {
      findings.back().related.push_back({place, diagnostic->message});
    }
  }
  if (findings.empty()) {
    // When it cannot write a file, it asks for a bug report before it gives the cause.
    const size_t fatal = output.find("fatal error: ");
    if (fatal != std::string_view::npos) output.remove_prefix(fatal);
    findings.emplace_back(codes::kCppError, whole_file,
                          fmt::format("Clang failed: {}", output.substr(0, output.find('\n'))));
  }
  return findings;
}

std::vector<std::string> parse_dependencies(std::string_view rule) {
  std::vector<std::string> paths(1);
  for (size_t i = rule.find(':') + 1; i < rule.size(); ++i) {
    const char next = i + 1 < rule.size() ? rule[i + 1] : '\n';
    if ((rule[i] == '\\' && (next == ' ' || next == '#')) || (rule[i] == '$' && next == '$')) {
      paths.back() += rule[++i];
    } else if (rule[i] == ' ' || rule[i] == '\n' || (rule[i] == '\\' && next == '\n')) {
      paths.emplace_back();
    } else {
      paths.back() += rule[i];
    }
  }
  std::erase(paths, "");
  return paths;
}

}  // namespace croq::host
