#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "support/source.h"

namespace croq {

/// The text to mark for a place: its own range, or else the word that starts there, or else the
/// rest of its line. None for a place that is a whole file.
std::optional<TextRange> range_of(Location location, const Sources& sources);

/// What the file holds in a range of one line; empty for any other range.
std::string_view text_in(const SourceFile& file, TextRange range);

/// The code units of UTF-8 text. A stray byte is read as Latin-1.
std::u16string utf16_of(std::string_view bytes);

/// The column of a position in UTF-16 code units, counting from 1.
uint32_t utf16_column(const SourceFile& file, Position position);

}  // namespace croq
