#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace croq {

std::string_view trim(std::string_view text);
/// The trimmed parts between separators; none for an empty text.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The whole text as a decimal integer.
std::optional<int64_t> parse_integer(std::string_view text);
/// The whole text as a finite number.
std::optional<double> parse_real(std::string_view text);

/// "1 error", "2 errors".
std::string counted(int64_t count, std::string_view noun);
/// "3, 1, 4".
std::string joined(const std::vector<int64_t>& values, std::string_view separator = ", ");
std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// Valid UTF-8 with no control character but tab and newline. Stray bytes are read as Latin-1.
std::string printable(std::string_view bytes);
/// `printable`, and safe as XML or HTML text or as a quoted attribute.
std::string escape_markup(std::string_view bytes);
/// As one word of a POSIX shell.
std::string shell_word(std::string_view text);

}  // namespace croq
