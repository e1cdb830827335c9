#include <algorithm>
#include <charconv>

#include "frontend/lex/token.h"

namespace croq::frontend {
namespace {

template <typename Float>
std::optional<Number> parse_real(std::string_view digits, ir::Type type) {
  Float value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return Number{.type = type, .real = value};
}

std::optional<Number> parse_integer(std::string_view text, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  const std::string_view suffix = text.substr(end - text.data());
  if (error != std::errc() || suffix.size() > 3 ||
      suffix.find_first_not_of("uUlL") != std::string_view::npos) {
    return std::nullopt;
  }
  const bool is_long = suffix.find_first_of("lL") != std::string_view::npos;
  const auto bits = static_cast<int64_t>(value);
  if (suffix.find_first_of("uU") != std::string_view::npos) {
    return Number{is_long || value > UINT32_MAX ? ir::Type::U64 : ir::Type::U32, bits};
  }
  if (value > INT64_MAX) return std::nullopt;
  return Number{is_long || value > INT32_MAX ? ir::Type::S64 : ir::Type::S32, bits};
}

/// Consumes what follows a backslash.
void append_escape(std::string_view& rest, std::string& out) {
  constexpr std::string_view kLetters = "ntrabfv";
  constexpr std::string_view kMeanings = "\n\t\r\a\b\f\v";
  const bool hex = rest.front() == 'x';
  const std::string_view digits = hex ? rest.substr(1, 2) : rest.substr(0, 3);
  unsigned code = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), code, hex ? 16 : 8);
  if (error == std::errc()) {
    out += static_cast<char>(code);
    rest.remove_prefix(end - rest.data());
    return;
  }
  const size_t letter = kLetters.find(rest.front());
  if (letter != std::string_view::npos) {
    out += kMeanings[letter];
  } else if (rest.front() != '\n') {
    out += rest.front();
  }
  rest.remove_prefix(1);
}

}  // namespace

std::optional<Number> number_value(std::string_view text) {
  std::string bare(text);
  std::erase(bare, '\'');
  const std::string_view digits = bare;
  if (digits.starts_with("0x") || digits.starts_with("0X")) {
    return parse_integer(digits.substr(2), 16);
  }
  if (digits.find_first_of(".eE") == std::string_view::npos) return parse_integer(digits, 10);
  if (digits.ends_with('f') || digits.ends_with('F')) {
    return parse_real<float>(digits.substr(0, digits.size() - 1), ir::Type::F32);
  }
  return parse_real<double>(digits, ir::Type::F64);
}

std::string string_value(std::string_view text) {
  if (!text.starts_with('"')) {
    const size_t open = text.find('(');
    const size_t close = std::max(text.rfind(')'), open + 1);
    return std::string(text.substr(open + 1, close - open - 1));
  }
  std::string out;
  for (std::string_view rest = text.substr(1, text.size() - 2); !rest.empty();) {
    const char c = rest.front();
    rest.remove_prefix(1);
    if (c == '\\' && !rest.empty()) {
      append_escape(rest, out);
    } else {
      out += c;
    }
  }
  return out;
}

}  // namespace croq::frontend
