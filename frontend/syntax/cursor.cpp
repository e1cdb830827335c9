#include "frontend/syntax/cursor.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "support/invariant.h"

namespace croq::frontend {
namespace {

/// Words that start a statement or a clause, and so cannot name anything.
constexpr std::array<std::string_view, 31> kReserved = {
    "after",  "auto",    "break",  "by",      "call",     "continue", "else",   "event",
    "false",  "foreach", "frag",   "global",  "if",       "in",       "inf",    "inthreads",
    "ituple", "local",   "mdspan", "mutable", "parallel", "return",   "shared", "trigger",
    "true",   "void",    "wait",   "where",   "while",    "with",     "yield"};

}  // namespace

Cursor::Cursor(const Tokens& tokens, Reporter& destination, Cancellation cancellation)
    : reporter(destination), tokens_(tokens), cancellation_(std::move(cancellation)) {
  CROQ_INVARIANT(!tokens.empty() && tokens.back().kind == TokenKind::End,
                 "the parser's tokens have an end");
}

std::string Cursor::describe(const Token& token) const {
  if (token.kind == TokenKind::End) return std::string(end_name);
  const auto first = static_cast<unsigned char>(token.text.front());
  if (first < ' ' || first > '~') return fmt::format("the byte 0x{:02x}", first);
  return token.kind == TokenKind::String ? "a string" : fmt::format("`{}`", token.text);
}

const Token& Cursor::peek(size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& Cursor::take() {
  const Token& token = peek();
  if (!at_end() && ++position_ % kTokensPerPoll == 0) cancellation_.throw_if_due();
  return token;
}

TextRange Cursor::range_from(size_t start) const {
  return {tokens_[start].extent.begin, tokens_[std::max(position_, start + 1) - 1].extent.end};
}

bool Cursor::accept(std::string_view text) {
  if (!at(text)) return false;
  take();
  return true;
}

bool Cursor::accept_suffix(std::string_view word) {
  if (!at(".") || !at(word, 1)) return false;
  position_ += 2;
  return true;
}

void Cursor::expect(std::string_view text) {
  if (accept(text)) return;
  if (text != ";" || position_ == 0 ||
      tokens_[position_ - 1].location.line == peek().location.line) {
    fail(fmt::format("`{}`", text));
  }
  const Token& last = tokens_[position_ - 1];
  Location end = last.location;
  end.column += last.text.size();
  end.range = last.extent;
  Finding& finding =
      reporter.report(codes::kSyntax, end, "expected `;` at the end of the statement");
  // The next line most likely starts a new statement, unless its first token can start none.
  if (peek().kind != TokenKind::Word && !at("}") && !at("[") && !at("++") && !at("--") && !at_end())
    throw Abandoned{};
  finding.fixes.push_back({"Add `;`", {{end.file, {end.range.end, end.range.end}, ";"}}});
}

bool Cursor::at_name(size_t ahead) const { return is_name(peek(ahead)); }

ast::Name Cursor::expect_name() {
  if (!at_name()) {
    wanted_name_at = position_;
    fail("a name", peek().kind == TokenKind::Word ? describe(peek()) + " is a reserved word" : "");
  }
  const Token& token = take();
  return {std::string(token.text), token.location};
}

void Cursor::fail(std::string_view wanted, std::string hint, Fix fix) {
  Finding& finding = reporter.report(
      codes::kSyntax, peek().location,
      fmt::format("expected {}, but found {}", wanted, describe(peek())), std::move(hint));
  if (!fix.edits.empty()) finding.fixes.push_back(std::move(fix));
  throw Abandoned{};
}

bool Cursor::at_intrinsic() const {
  if (peek().kind != TokenKind::Word) return false;
  return std::ranges::any_of(intrinsics, [&](const Token& pragma) {
    if (pragma.kind == TokenKind::IntrinsicNamespace) return at(pragma.text) && at("::", 1);
    return peek().text.starts_with(pragma.text) && (at("(", 1) || at("<", 1) || at("::", 1));
  });
}

void Cursor::mark_current(std::string spelling, Location location) {
  if (!marks.current) marks.current = {std::move(spelling), location};
}

void Cursor::mark_legacy(std::string spelling, Location location) {
  if (!marks.legacy) marks.legacy = {std::move(spelling), location};
}

Cursor::Nesting::Nesting(Cursor& cursor) : cursor_(cursor) {
  if (cursor.nesting_ >= kMaxNesting) {
    cursor.reporter.fail(codes::kTooComplex, cursor.peek().location,
                         fmt::format("this is nested more than {} levels deep", kMaxNesting));
  }
  ++cursor.nesting_;
}

bool is_name(const Token& token) {
  return token.kind == TokenKind::Word && !std::ranges::binary_search(kReserved, token.text) &&
         !ir::type_named(token.text);
}

std::optional<ir::Storage> storage_named(std::string_view word) {
  if (word == "global") return ir::Storage::Global;
  if (word == "shared") return ir::Storage::Shared;
  if (word == "local") return ir::Storage::Local;
  return std::nullopt;
}

}  // namespace croq::frontend
