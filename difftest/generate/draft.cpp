#include "difftest/generate/draft.h"

#include <algorithm>

namespace croq::difftest {

int Draft::between(int low, int high) {
  // SplitMix64.
  uint64_t bits = state_ += 0x9E3779B97F4A7C15ULL;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
  return low + static_cast<int>((bits ^ (bits >> 31)) % (high - low + 1));
}

int Draft::set(const std::string& name, int value) {
  set(name, std::to_string(value));
  return value;
}

ir::Type Draft::set(const std::string& name, ir::Type type) {
  set(name, ir::name_of(type));
  return type;
}

std::string Draft::expand(std::string_view text) const {
  std::string result;
  for (size_t at = text.find('$'); at != std::string_view::npos; at = text.find('$')) {
    const size_t end = std::min(
        text.size(), text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", at + 1));
    result += text.substr(0, at);
    result += meanings_.at(std::string(text.substr(at + 1, end - at - 1)));
    text.remove_prefix(end);
  }
  return result + std::string(text);
}

void Draft::line(std::string_view text) {
  if (text.starts_with('}')) --depth_;
  text_ += std::string(2 * depth_, ' ') + expand(text) + "\n";
  if (text.ends_with('{')) ++depth_;
}

void Draft::close(int count) {
  for (int closed = 0; closed < count; ++closed) line("}");
}

std::string Draft::finish() {
  close(depth_);
  return std::move(text_);
}

}  // namespace croq::difftest
