#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <filesystem>

#include "lsp/features.h"
#include "support/ranges.h"

namespace croq::lsp {
namespace {

constexpr std::string_view kFileScheme = "file://";

}  // namespace

Position Query::position() const { return position_in(document.source(), params.at("position")); }

std::string path_of(const std::string& uri) {
  if (!uri.starts_with(kFileScheme)) return uri;
  std::string path;
  for (size_t at = uri.find('/', kFileScheme.size()); at < uri.size(); ++at) {
    unsigned char byte = uri[at];
    if (byte == '%' && at + 2 < uri.size() &&
        std::from_chars(&uri[at + 1], &uri[at + 3], byte, 16).ptr == &uri[at + 3])
      at += 2;
    path += static_cast<char>(byte);
  }
  return path;
}

std::string uri_of(const SourceFile& file, const Document& document) {
  if (file.path() == document.path) return document.uri;
  std::string uri(kFileScheme);
  for (const unsigned char byte :
       std::filesystem::absolute(file.path()).lexically_normal().string()) {
    const bool is_plain =
        std::isalnum(byte) != 0 || std::string_view("/-._~").find(byte) != std::string::npos;
    uri += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

Position position_in(const SourceFile& file, const Json& position) {
  const auto line = std::clamp<int64_t>(position.at("line"), 0, INT32_MAX) + 1;
  const std::string_view text = file.line(line);
  size_t bytes = 0;
  for (int64_t units = position.at("character"); units > 0 && bytes < text.size(); --units) {
    // Four bytes of UTF-8 make two units.
    if (static_cast<unsigned char>(text[bytes++]) >= 0xF0) --units;
    while (bytes < text.size() && (text[bytes] & 0xC0) == 0x80) ++bytes;
  }
  return {static_cast<uint32_t>(line), static_cast<uint32_t>(bytes + 1)};
}

Json to_json(Position position, const SourceFile& file) {
  if (position.line == 0) return {{"line", 0}, {"character", 0}};
  return {{"line", position.line - 1}, {"character", utf16_column(file, position) - 1}};
}

Json to_json(TextRange range, const SourceFile& file) {
  return {{"start", to_json(range.begin, file)}, {"end", to_json(range.end, file)}};
}

Json location_of(TextRange range, const SourceFile& file, const Document& document) {
  return {{"uri", uri_of(file, document)}, {"range", to_json(range, file)}};
}

Json edit_of(const std::vector<TextEdit>& edits, const Sources& sources, const Document& document) {
  const bool has_returns = document.text.find("\r\n") != std::string::npos;
  Json changes = Json::object();
  for (const TextEdit& edit : edits) {
    const SourceFile& file = sources[edit.file];
    std::string text;
    for (const char character : edit.replacement) {
      if (character == '\n' && has_returns) text += '\r';
      text += character;
    }
    changes[uri_of(file, document)].push_back(
        {{"range", to_json(edit.range, file)}, {"newText", text}});
  }
  return {{"changes", changes}};
}

}  // namespace croq::lsp
