#include "support/source.h"

#include <algorithm>

namespace croq {

SourceFile::SourceFile(std::string path, std::string_view bytes) : path_(std::move(path)) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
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

}  // namespace croq
