#include "support/source.h"

#include <algorithm>
#include <bit>

#include "support/ranges.h"
#include "support/text.h"

namespace croq {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr std::string_view kWordCharacters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

}  // namespace

SourceFile::SourceFile(std::string path, std::string_view bytes) : path_(std::move(path)) {
  if (bytes.starts_with(kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());
  text_.reserve(bytes.size());
  line_starts_.push_back(0);
  for (size_t at = 0; at < bytes.size(); ++at) {
    const bool carriage_return = bytes[at] == '\r';
    if (carriage_return && at + 1 < bytes.size() && bytes[at + 1] == '\n') continue;
    text_ += carriage_return ? '\n' : bytes[at];
    if (text_.back() == '\n' && at + 1 < bytes.size()) line_starts_.push_back(text_.size());
  }
}

std::string_view SourceFile::line(uint32_t number) const {
  if (number == 0 || number > line_starts_.size()) return {};
  const std::string_view rest = std::string_view(text_).substr(line_starts_[number - 1]);
  return rest.substr(0, std::min(rest.find('\n'), rest.size()));
}

FileId Sources::add(std::string path, std::string_view bytes) {
  files_.emplace_back(std::move(path), bytes);
  return FileId(files_.size() - 1);
}

std::optional<TextRange> range_of(Location location, const Sources& sources) {
  if (location.line == 0) return std::nullopt;
  if (location.range.begin.line != 0) return location.range;
  const std::string_view line = location.file ? sources[location.file].line(location.line) : "";
  const uint32_t column = std::max(location.column, 1U);
  const size_t begin = line.find_first_not_of(kBlanks, column - 1);
  if (begin == std::string_view::npos)
    return TextRange{{location.line, column}, {location.line, column}};
  size_t end = std::min(line.find_first_not_of(kWordCharacters, begin), line.size());
  if (end == begin || begin + 1 != location.column) end = line.find_last_not_of(kBlanks) + 1;
  return TextRange{{location.line, static_cast<uint32_t>(begin + 1)},
                   {location.line, static_cast<uint32_t>(end + 1)}};
}

std::string_view text_in(const SourceFile& file, TextRange range) {
  const std::string_view line = file.line(range.begin.line);
  if (range.begin.line != range.end.line || range.begin.column == 0 || range.end < range.begin ||
      range.end.column > line.size() + 1) {
    return {};
  }
  return line.substr(range.begin.column - 1, range.end.column - range.begin.column);
}

std::u16string utf16_of(std::string_view bytes) {
  const std::string valid = printable(bytes);
  std::u16string units;
  for (size_t at = 0; at < valid.size();) {
    const auto lead = static_cast<unsigned char>(valid[at++]);
    const int ones = std::countl_one(lead);
    uint32_t code = lead & (0x7F >> ones);
    for (int nth = 1; nth < ones; ++nth) code = code << 6 | (valid[at++] & 0x3F);
    if (code > 0xFFFF) units += static_cast<char16_t>(0xD800 + ((code - 0x10000) >> 10));
    units += static_cast<char16_t>(code > 0xFFFF ? 0xDC00 + (code & 0x3FF) : code);
  }
  return units;
}

uint32_t utf16_column(const SourceFile& file, Position position) {
  const uint32_t bytes = std::max(position.column, 1U) - 1;
  const std::string_view before = file.line(position.line).substr(0, bytes);
  return 1 + utf16_of(before).size() + (bytes - before.size());
}

}  // namespace croq
