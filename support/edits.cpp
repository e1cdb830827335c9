#include "support/edits.h"

#include <algorithm>

#include "support/invariant.h"

namespace croq {
namespace {

/// Finds in a file's own bytes what `SourceFile` gives a line and a column.
class RawLines {
 public:
  explicit RawLines(std::string_view bytes) : size_(bytes.size()) {
    starts_.push_back(bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
    for (size_t at = 0; (at = bytes.find_first_of("\r\n", at)) != std::string_view::npos;) {
      const size_t length = bytes.substr(at, 2) == "\r\n" ? 2 : 1;
      if (starts_.size() == 1) ending = bytes.substr(at, length);
      at += length;
      starts_.push_back(at);
    }
  }

  size_t offset_of(Position position) const {
    if (position.line > starts_.size()) return size_;
    return std::min(size_, starts_[position.line - 1] + position.column - 1);
  }

  std::string_view ending = "\n";

 private:
  size_t size_;
  std::vector<size_t> starts_;
};

}  // namespace

std::string apply_edits(std::string_view bytes, std::vector<TextEdit> edits) {
  const RawLines lines(bytes);
  std::ranges::stable_sort(
      edits, {}, [](const TextEdit& edit) { return std::pair(edit.range.begin, edit.range.end); });
  std::string result;
  size_t copied = 0;
  for (const TextEdit& edit : edits) {
    CROQ_INVARIANT(edit.range.begin.line > 0 && edit.range.begin <= edit.range.end,
                   "an edit has a range");
    const size_t begin = lines.offset_of(edit.range.begin);
    CROQ_INVARIANT(begin >= copied, "edits do not overlap");
    result += bytes.substr(copied, begin - copied);
    for (const char& c : edit.replacement)
      result += c == '\n' ? lines.ending : std::string_view(&c, 1);
    copied = lines.offset_of(edit.range.end);
  }
  return result += bytes.substr(copied);
}

}  // namespace croq
