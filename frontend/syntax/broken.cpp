#include <algorithm>
#include <array>

#include "frontend/syntax/cursor.h"

/// Guesses, from its tokens alone, where a statement that did not parse ends and what it declares.
/// A wrong guess can hide a finding or add one, but the kernel is in error either way.
namespace croq::frontend {
namespace {

/// A `{` after one of these opens a tuple or a list of names.
constexpr std::array<std::string_view, 10> kBeforeTuple = {
    "=", ",", "<", "(", "apply", "by", "foreach", "in", "parallel", "with"};
/// At the start of a line, these begin a statement even if the one before is unfinished.
constexpr std::array<std::string_view, 15> kStatementWords = {
    "break",    "continue", "foreach", "frag", "if",    "inthreads", "ituple", "mutable",
    "parallel", "return",   "trigger", "wait", "while", "with",      "yield"};
constexpr std::array<std::string_view, 7> kBeforeDeclared = {
    "]", "event", "frag", "ituple", "mdspan", "mutable", "parallel"};
/// No tuple of a real kernel is longer.
constexpr size_t kMaxTupleTokens = 256;

template <size_t N>
bool is_among(const Token& token, const std::array<std::string_view, N>& words) {
  return std::ranges::count(words, token.text) > 0;
}

/// Whether its line goes on after the brace that is this far ahead, with more than a `}`.
bool is_in_mid_statement(const Cursor& cursor, size_t ahead) {
  const Token& next = cursor.peek(ahead + 1);
  return !next.starts_line && next.kind != TokenKind::End && !next.is("}");
}

/// How far ahead the `}` of a tuple is, if the next `{` opens one.
std::optional<size_t> end_of_tuple(const Cursor& cursor) {
  for (size_t ahead = 1;
       ahead < kMaxTupleTokens && !cursor.at(";", ahead) && !cursor.at("{", ahead); ++ahead) {
    if (!cursor.at("}", ahead)) continue;
    const bool goes_on = ahead > 1 || is_in_mid_statement(cursor, ahead);
    return goes_on && !cursor.peek(ahead).starts_line ? std::optional(ahead) : std::nullopt;
  }
  return std::nullopt;
}

bool ends_block(const Cursor& cursor) {
  return cursor.peek().starts_line || !is_in_mid_statement(cursor, 0) || cursor.at("else", 1) ||
         is_among(cursor.peek(1), kStatementWords);
}

}  // namespace

bool skip_broken(Cursor& cursor, size_t failure) {
  const size_t start = cursor.position();
  const bool is_header = cursor.at("for") || cursor.at("[") || cursor.at("apply") ||
                         cursor.at("parallel") || cursor.at("foreach") || cursor.at("with") ||
                         cursor.at("if") || cursor.at("while") || cursor.at("inthreads");
  // The semicolons in the header of a C `for` end no statement.
  int inner_semicolons = cursor.at("for") ? 2 : 0;
  while (!cursor.at_end()) {
    const Token& token = cursor.peek();
    const bool is_first = cursor.position() == start;
    const bool is_past = cursor.position() >= failure;
    if (is_past && !is_first && token.starts_line && is_among(token, kStatementWords)) return false;
    if (token.is("{")) {
      if (const auto end = end_of_tuple(cursor)) {
        cursor.rewind(cursor.position() + *end + 1);
        continue;
      }
      const bool wants_tuple =
          !is_first && is_among(cursor.tokens()[cursor.position() - 1], kBeforeTuple);
      const bool wants_body = (is_header || is_first) && !wants_tuple && !cursor.lacks_brace;
      if (wants_body || !is_in_mid_statement(cursor, 0)) return true;
    } else if (token.is("}") && ends_block(cursor)) {
      return false;
    }
    cursor.take();
    if (token.is(";") && is_past && inner_semicolons-- <= 0) return false;
  }
  return false;
}

ast::Broken remains_of(const Cursor& cursor, size_t start, size_t failure) {
  const Tokens& tokens = cursor.tokens();
  const Token none;
  // A reserved word in the place of a name cannot be used later.
  const bool wants_name = cursor.wanted_name_at == failure &&
                          (tokens[failure].kind != TokenKind::Word || tokens[failure].is("in"));
  ast::Broken broken{.lacks_name = wants_name || tokens[start].is("=")};
  for (size_t at = start; at < cursor.position(); ++at) {
    const Token& before = at > start ? tokens[at - 1] : none;
    const Token& after = tokens[at + 1];
    if (!is_name(tokens[at]) || (before.is(".") && !tokens[at].spaced)) continue;
    broken.names.push_back({std::string(tokens[at].text), tokens[at].location});
    if (after.is("=") || after.is("in") || after.is("by") || (at == start && after.is(":")) ||
        is_among(before, kBeforeDeclared) || ir::type_named(before.text)) {
      broken.targets.push_back(broken.names.back());
    }
  }
  return broken;
}

}  // namespace croq::frontend
