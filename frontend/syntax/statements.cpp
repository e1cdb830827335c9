#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "frontend/syntax/cursor.h"
#include "frontend/syntax/parser.h"

namespace croq::frontend {
namespace {

using ast::ExprKind;

/// Past this many findings in one kernel, the rest are more likely echoes than news.
constexpr size_t kMaxFindings = 50;
constexpr std::array<std::string_view, 10> kCompoundOperators = {"+", "-", "*", "/",  "%",
                                                                 "&", "|", "^", "<<", ">>"};

bool at_pragma(const Cursor& cursor) {
  const TokenKind kind = cursor.peek().kind;
  return kind == TokenKind::IntrinsicPrefix || kind == TokenKind::IntrinsicNamespace;
}

ast::Block parse_body(Cursor& cursor);

ast::InThreads parse_inthreads(Cursor& cursor) {
  const bool async = cursor.accept_suffix("async");
  return {parse_enclosed(cursor, "(", ")"), async};
}

ast::Exprs parse_event_list(Cursor& cursor) {
  ast::Exprs events = parse_expressions(cursor);
  for (const ast::Expr& event : events) {
    if (event.kind == ExprKind::Method) cursor.mark_current("`.at` on an event", event.location);
  }
  return events;
}

ast::Trigger parse_trigger(Cursor& cursor) {
  ast::Trigger trigger;
  if (cursor.accept(".")) {
    const Location location = cursor.peek().location;
    const ast::Level level = parse_level(cursor);
    if (level < ast::Level::Cluster) {
      cursor.reporter.fail(codes::kSyntax, location, "an event reaches no further than a cluster");
    }
    trigger.cluster = level == ast::Level::Cluster;
  }
  trigger.events = parse_event_list(cursor);
  if (cursor.at("after")) {
    cursor.mark_current("`trigger ... after`", cursor.take().location);
    trigger.after = parse_expressions(cursor);
  }
  return trigger;
}

ast::Rotate parse_rotate(Cursor& cursor) {
  const Token& word = cursor.take();
  const bool enclosed = cursor.accept("(");
  ast::Rotate rotate{parse_expressions(cursor)};
  if (enclosed) cursor.expect(")");
  const size_t count = rotate.futures.size();
  if (count < 2 || (word.is("swap") && count != 2)) {
    cursor.reporter.fail(codes::kArgumentCount, word.location,
                         fmt::format("`{}` takes {} futures, not {}", word.text,
                                     word.is("swap") ? "two" : "two or more", count));
  }
  return rotate;
}

ast::Sync parse_sync(Cursor& cursor) {
  cursor.take();
  if (cursor.accept_suffix("shared")) return {ast::SyncKind::Shared};
  if (cursor.accept_suffix("global")) return {ast::SyncKind::Global};
  if (cursor.accept_suffix("local")) return {ast::SyncKind::Local};
  const bool fence = cursor.accept_suffix("fence");
  if (!fence && !cursor.accept_suffix("barrier")) {
    cursor.take();
    cursor.fail("`barrier`, `fence`, `shared` or `global`",
                "a barrier is written `sync.barrier : block`, `: group-4` or `: cluster`");
  }
  cursor.expect(":");
  const ast::Sync sync{fence ? ast::SyncKind::Fence : ast::SyncKind::Barrier, parse_level(cursor)};
  if (fence && cursor.accept("<")) {
    if (!storage_named(cursor.peek().text)) cursor.fail("`global`, `shared` or `local`");
    cursor.take();
    cursor.expect(">");
  }
  return sync;
}

void expect_string(Cursor& cursor) {
  if (cursor.peek().kind != TokenKind::String) cursor.fail("a string");
  while (cursor.peek().kind == TokenKind::String) cursor.take();
}

ast::Assembly parse_assembly(Cursor& cursor) {
  constexpr int kClobberSection = 3;
  ast::Assembly assembly;
  if (!cursor.accept("volatile")) cursor.accept("__volatile__");
  if (cursor.at("goto")) cursor.fail("`(`", "a kernel has no labels, so there is no `asm goto`");
  cursor.expect("(");
  expect_string(cursor);
  for (int section = 0; !cursor.accept(")");) {
    if (cursor.at(":") || cursor.at("::")) {
      section += static_cast<int>(cursor.peek().text.size());
      if (section > kClobberSection) cursor.fail("`)` after the outputs, inputs and clobbers");
      cursor.take();
      continue;
    }
    if (section == 0) cursor.fail("`:` or `)`");
    if (cursor.at("[")) parse_enclosed(cursor, "[", "]");
    expect_string(cursor);
    if (section < kClobberSection) assembly.operands.push_back(parse_enclosed(cursor, "(", ")"));
    cursor.accept(",");
  }
  return assembly;
}

ast::Stmt parse_assignment_or_effect(Cursor& cursor) {
  const Location location = cursor.peek().location;
  const size_t start = cursor.position();
  ast::Expr target = parse_expression(cursor);
  const bool steps = target.text == "++" || target.text == "--";
  if (target.kind == ExprKind::Call || target.kind == ExprKind::Builtin ||
      (steps && target.kind != ExprKind::String)) {
    return {ast::Effect{std::move(target)}, location};
  }
  std::string op;
  if (std::ranges::count(kCompoundOperators, cursor.peek().text) > 0) op = cursor.take().text;
  if (!cursor.accept("=")) {
    const bool like_call = target.kind == ExprKind::Component || cursor.at("(");
    if (like_call || target.kind == ExprKind::Name) cursor.rewind(start);
    cursor.fail(cursor.position() == start ? "a statement" : "`=`",
                like_call ? "a C++ function is reached with `call f(...)`" : "");
  }
  return {ast::Assignment{std::move(target), std::move(op), parse_right_side(cursor)}, location};
}

/// A statement that ends in a semicolon, without that.
ast::Stmt parse_simple(Cursor& cursor) {
  const Location location = cursor.peek().location;
  if (at_declaration(cursor)) return parse_declaration(cursor);
  if (at_tile_operation(cursor)) return parse_tile_operation(cursor);
  if (cursor.accept("break")) return {ast::Jump::Break, location};
  if (cursor.accept("continue")) return {ast::Jump::Continue, location};
  if (cursor.accept("yield")) return {ast::Jump::Yield, location};
  if (cursor.accept("wait")) return {ast::Wait{parse_event_list(cursor)}, location};
  if (cursor.accept("trigger")) return {parse_trigger(cursor), location};
  if (cursor.accept("return")) {
    return {cursor.at(";") ? ast::Return{} : ast::Return{parse_expression(cursor)}, location};
  }
  if (cursor.accept("__asm__") || cursor.accept("asm")) return {parse_assembly(cursor), location};
  if (cursor.at("sync") && cursor.at(".", 1)) return {parse_sync(cursor), location};
  if ((cursor.at("swap") || cursor.at("rotate")) && (cursor.at("(", 1) || cursor.at_name(1))) {
    return {parse_rotate(cursor), location};
  }
  if (cursor.at("for") && cursor.at("(", 1)) {
    cursor.fail("a statement", "a counted loop is written `foreach i in [n]`");
  }
  return parse_assignment_or_effect(cursor);
}

/// The header of a statement that has a body, if one comes next.
std::optional<ast::Stmt> parse_compound(Cursor& cursor) {
  const Location location = cursor.peek().location;
  if (cursor.at("parallel") || (cursor.at("[") && !at_tile_operation(cursor))) {
    size_t ahead = 0;
    while (!cursor.at("parallel", ahead) && !cursor.at(";", ahead) &&
           cursor.peek(ahead).kind != TokenKind::End) {
      ++ahead;
    }
    const Location keyword = cursor.peek(ahead).location;
    return {{parse_parallel(cursor), keyword}};
  }
  if (cursor.accept("with")) return {{parse_with(cursor), location}};
  if (cursor.accept("foreach")) return {{parse_foreach(cursor), location}};
  if (cursor.accept("if")) return {{ast::If{parse_enclosed(cursor, "(", ")")}, location}};
  if (cursor.accept("inthreads")) return {{parse_inthreads(cursor), location}};
  if (cursor.accept("while")) {
    return {{ast::While{parse_enclosed(cursor, "(", ")")}, location}};
  }
  if (cursor.at("{", 1) && cursor.accept("apply")) return {{parse_apply(cursor), location}};
  return std::nullopt;
}

/// Reads what follows the header of `stmt`.
void parse_bodies(Cursor& cursor, ast::Stmt& stmt) {
  std::visit(
      [&](auto& node) {
        if constexpr (requires { node.then_body; }) {
          node.then_body = parse_body(cursor);
          if (cursor.accept("else")) node.else_body = parse_body(cursor);
        } else if constexpr (requires { node.body; }) {
          if (node.body.empty()) {
            node.body = parse_body(cursor);
            return;
          }
          // The next level of a comma list.
          const Cursor::Nesting nesting(cursor);
          parse_bodies(cursor, node.body.front());
          node.body.range = {node.body.front().location.range.begin, cursor.range_from(0).end};
        }
      },
      stmt.node);
}

void parse_statement(Cursor& cursor, ast::Block& into) {
  const Cursor::Nesting nesting(cursor);
  if (cursor.accept(";")) return;
  if (at_pragma(cursor)) return cursor.intrinsics.push_back(cursor.take());
  size_t start = cursor.position();
  if (auto compound = parse_compound(cursor)) {
    compound->location.range = cursor.range_from(start);
    parse_bodies(cursor, *compound);
    return into.push_back(std::move(*compound));
  }
  into.push_back(parse_simple(cursor));
  while (std::holds_alternative<ast::Assignment>(into.back().node) && cursor.at(",")) {
    into.back().location.range = cursor.range_from(start);
    cursor.take();
    start = cursor.position();
    into.push_back(parse_assignment_or_effect(cursor));
  }
  cursor.expect(";");
  into.back().location.range = cursor.range_from(start);
}

/// Moves from the start of a statement that failed at `failure` to the start of the next one.
void skip_statement(Cursor& cursor, size_t failure) {
  // The semicolons in the header of a C `for` end no statement.
  for (int header = cursor.at("for") ? 2 : 0; header > 0 && !cursor.at_end() && !cursor.at("}");) {
    if (cursor.take().is(";")) --header;
  }
  int braces = 0;
  while (!cursor.at_end() && !(braces == 0 && cursor.at("}"))) {
    const Token& token = cursor.take();
    braces += static_cast<int>(token.is("{")) - static_cast<int>(token.is("}"));
    if (braces > 0 || cursor.position() <= failure || cursor.at("else")) continue;
    if (token.is(";") || (token.is("}") && cursor.peek().starts_line)) return;
  }
}

/// Statements in braces, or one without.
ast::Block parse_body(Cursor& cursor) {
  ast::Block block;
  const size_t first = cursor.position();
  if (!cursor.at("{")) {
    parse_statement(cursor, block);
    block.range = cursor.range_from(first);
    return block;
  }
  const Location opener = cursor.take().location;
  const size_t outer_intrinsics = cursor.intrinsics.size();
  while (!cursor.accept("}")) {
    if (cursor.reporter.findings.size() >= kMaxFindings && has_errors(cursor.reporter.findings)) {
      while (!cursor.at_end()) cursor.take();
    }
    if (cursor.at_end()) {
      if (has_errors(cursor.reporter.findings)) break;
      cursor.reporter.report(codes::kSyntax, cursor.peek().location, "a `}` is missing")
          .related.push_back({opener, "to match this `{`"});
      break;
    }
    const size_t start = cursor.position();
    try {
      parse_statement(cursor, block);
    } catch (const Abandoned&) {
      const size_t failure = cursor.position();
      cursor.rewind(start);
      skip_statement(cursor, failure);
    }
  }
  cursor.intrinsics.resize(outer_intrinsics);
  block.range = cursor.range_from(first);
  return block;
}

}  // namespace

ast::Kernel parse_kernel(const Tokens& tokens, Reporter& reporter,
                         const Cancellation& cancellation) {
  Cursor cursor(tokens, reporter, cancellation);
  ast::Kernel kernel;
  while (at_pragma(cursor)) cursor.intrinsics.push_back(cursor.take());
  try {
    parse_header(cursor, kernel);
    if (!cursor.at("{")) cursor.fail("`{`");
  } catch (const Abandoned&) {
    while (!cursor.at_end() && !cursor.at("{")) cursor.take();
  }
  if (cursor.at("{")) kernel.body = parse_body(cursor);
  // Only a macro that holds a `}` can end the body before the text.
  if (!cursor.at_end() && !has_errors(reporter.findings)) {
    reporter.report(codes::kUnmatchedBrace, cursor.peek().location,
                    "the kernel has already ended here",
                    "a macro before this holds a `}` too many");
  }
  kernel.marks = std::move(cursor.marks);
  return kernel;
}

}  // namespace croq::frontend
