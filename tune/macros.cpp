#include "tune/macros.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "support/text.h"

namespace croq::tune {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool is_word_at(std::string_view text, size_t at) {
  return at < text.size() &&
         (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
}

/// Where a name stands as a whole word.
std::vector<size_t> occurrences(std::string_view text, std::string_view name) {
  std::vector<size_t> places;
  for (size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    if ((at == 0 || !is_word_at(text, at - 1)) && !is_word_at(text, at + name.size())) {
      places.push_back(at);
    }
  }
  return places;
}

/// What follows the name in each of its definitions, up to a comment or the end of the line.
std::vector<std::string_view> bodies_of(std::string_view text, std::string_view name) {
  std::vector<std::string_view> bodies;
  for (const size_t at : occurrences(text, name)) {
    const size_t start = text.rfind('\n', at) + 1;
    std::string_view head = trim(text.substr(start, at - start));
    if (head.starts_with(kByteOrderMark)) head.remove_prefix(kByteOrderMark.size());
    std::string_view body = text.substr(at + name.size());
    if (!head.starts_with('#') || trim(head.substr(1)) != "define" || body.starts_with('('))
      continue;
    size_t end = body.find('\n');
    while (end != std::string_view::npos && trim(body.substr(0, end)).ends_with('\\')) {
      end = body.find('\n', end + 1);
    }
    body = body.substr(0, end);
    body = body.substr(0, std::min(body.find("//"), body.find("/*")));
    bodies.push_back(body.substr(0, body.find_last_not_of(" \t\r") + 1));
  }
  return bodies;
}

}  // namespace

bool mentions(std::string_view text, std::string_view name) {
  return !occurrences(text, name).empty();
}

std::optional<std::string> defined_value(std::string_view text, std::string_view name) {
  const std::vector<std::string_view> bodies = bodies_of(text, name);
  return bodies.size() == 1 ? std::optional(std::string(trim(bodies[0]))) : std::nullopt;
}

std::string with_values(std::string_view text, const Parameters& parameters) {
  std::string result(text);
  for (const auto& [name, value] : parameters) {
    const std::string before = result;
    const std::vector<std::string_view> bodies = bodies_of(before, name);
    for (auto body = bodies.rbegin(); body != bodies.rend(); ++body) {
      result.replace(body->data() - before.data(), body->size(), " " + value);
    }
    if (!bodies.empty()) continue;
    const size_t top = result.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
    result.insert(top, "#define " + name + " " + value + "\n");
  }
  return result;
}

}  // namespace croq::tune
