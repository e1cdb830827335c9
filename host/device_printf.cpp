#include "host/device_printf.h"

#include <algorithm>
#include <bit>
#include <cstdio>

#include "support/text.h"

namespace croq::host {
namespace {

constexpr int64_t kMaxWidth = 4096;

std::string_view take_while(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

bool take(std::string_view& text, char character) {
  if (!text.starts_with(character)) return false;
  text.remove_prefix(1);
  return true;
}

int take_width(std::string_view& text, const PrintArguments& arguments) {
  const int64_t width = take(text, '*') ? static_cast<int32_t>(arguments.next(4))
                                        : parse_integer(take_while(text, "0123456789")).value_or(0);
  return static_cast<int>(std::clamp(width, -kMaxWidth, kMaxWidth));
}

/// Consumes one conversion, from just after its `%`.
std::string convert(std::string_view& text, const PrintArguments& arguments) {
  const std::string_view start = text;
  const std::string flags = "%" + std::string(take_while(text, "-+ #0")) + "*.*";
  const int width = take_width(text, arguments);
  const int precision = take(text, '.') ? take_width(text, arguments) : -1;
  const std::string_view length = take_while(text, "hlzjt");
  const char kind = text.empty() ? '\0' : text.front();
  take(text, kind);

  const auto print = [&](const std::string& conversion, auto value) {
    const std::string format = flags + conversion;
    const int size = std::snprintf(nullptr, 0, format.c_str(), width, precision, value);
    std::string result(std::max(size, 0), '\0');
    std::snprintf(result.data(), result.size() + 1, format.c_str(), width, precision, value);
    return result;
  };
  const auto is_one_of = [kind](std::string_view kinds) {
    return kinds.find(kind) != std::string_view::npos;
  };
  if (kind == '%') return "%";
  if (kind == 's') return print("s", arguments.string_at(arguments.next(8)).c_str());
  if (kind == 'p') return "0x" + print("llx", static_cast<unsigned long long>(arguments.next(8)));
  if (is_one_of("aAeEfFgG")) return print({kind}, std::bit_cast<double>(arguments.next(8)));
  if (!is_one_of("cdiouxX")) return "%" + std::string(start.substr(0, start.size() - text.size()));
  if (kind != 'c' && !length.empty() && length[0] != 'h') {
    return print(std::string("ll") + kind, static_cast<long long>(arguments.next(8)));
  }
  const char* narrow = kind == 'c' || length.empty() ? "" : length == "hh" ? "hh" : "h";
  return print(std::string(narrow) + kind, static_cast<int>(arguments.next(4)));
}

}  // namespace

std::string format_device_printf(std::string_view format, const PrintArguments& arguments) {
  std::string text;
  while (!format.empty()) {
    const char character = format.front();
    format.remove_prefix(1);
    text += character == '%' ? convert(format, arguments) : std::string(1, character);
  }
  return text;
}

}  // namespace croq::host
