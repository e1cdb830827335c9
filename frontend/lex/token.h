#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/type.h"
#include "support/cancellation.h"
#include "support/source.h"

namespace croq::frontend {

enum class TokenKind : uint8_t {
  Word,
  Number,
  String,
  Character,
  Symbol,
  /// The `/*` of a comment or the `R` of a raw string that never ends. It is the last token.
  Unclosed,
  /// `#pragma croq intrinsic`; the text is the prefix or the namespace.
  IntrinsicPrefix,
  IntrinsicNamespace,
  End,
};

struct Token {
  TokenKind kind = TokenKind::End;
  bool starts_line = false;
  /// Whether white space or a comment comes before it.
  bool spaced = false;
  /// Where its text starts in its file.
  uint32_t offset = 0;
  std::string_view text;
  /// A token of a macro's body is placed at the macro's use. One of an argument keeps its place.
  Location location;
  /// The text that it stands for: itself, or the whole outermost macro use that made it.
  TextRange extent;

  bool is(std::string_view spelling) const { return text == spelling; }
  uint32_t end() const { return offset + text.size(); }
};

using Tokens = std::vector<Token>;

/// Holds the text of tokens that are in no file, at addresses that do not change.
using TextPool = std::deque<std::string>;

/// Splits CroqTile or C++ into tokens, which point into `text`. It accepts any bytes.
Tokens lex(std::string_view text, FileId file, const Cancellation& cancellation = {});

/// Tokens between two looks at the clock.
constexpr size_t kTokensPerPoll = 4096;

struct Number {
  ir::Type type = ir::Type::S32;
  int64_t integer = 0;
  double real = 0;
};

/// Absent if the token is no number of the language, or is too large for every type.
std::optional<Number> number_value(std::string_view text);
/// The characters that a string token stands for.
std::string string_value(std::string_view text);

}  // namespace croq::frontend
