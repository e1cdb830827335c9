#include "frontend/syntax/standalone.h"

#include <utility>

#include "frontend/syntax/cursor.h"

namespace croq::frontend {

std::variant<ast::Expr, Finding> parse_standalone_expression(std::string_view text,
                                                             ExpressionSyntax syntax) {
  Tokens tokens = lex(text, {});
  const Position end = tokens.empty() ? Position{1, 1} : tokens.back().extent.end;
  tokens.push_back({.location = {{}, end.line, end.column, {end, end}}, .extent = {end, end}});
  Reporter reporter;
  Cursor cursor(tokens, reporter);
  cursor.syntax = syntax;
  cursor.end_name = "the end of the expression";
  try {
    ast::Expr expr = parse_expression(cursor);
    if (!cursor.at_end()) cursor.fail("an operator");
    return expr;
  } catch (const Abandoned&) {
    return std::move(reporter.findings.back());
  }
}

}  // namespace croq::frontend
