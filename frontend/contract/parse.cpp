#include "frontend/contract/parse.h"

#include <fmt/core.h>

#include "frontend/syntax/cursor.h"
#include "support/text.h"

namespace croq::frontend {
namespace {

using Kind = WrittenClause::Kind;

Kind parse_keyword(Cursor& cursor) {
  if (cursor.accept("requires")) return Kind::Requires;
  if (cursor.accept("ensures")) return Kind::Ensures;
  if (cursor.accept("let")) return Kind::Let;
  if (cursor.accept("unset")) return Kind::Unset;
  cursor.reporter.fail(
      codes::kBadContract, cursor.peek().location,
      fmt::format("a clause cannot begin with `{}`", printable(cursor.peek().text)),
      "begin it with `requires`, `ensures`, `let` or `unset`; a plain comment has no `@`");
}

void parse_definition(Cursor& cursor, WrittenClause& clause) {
  clause.name = cursor.expect_name();
  if (cursor.accept("[")) {
    do {
      clause.indices.push_back(cursor.expect_name());
    } while (cursor.accept(","));
    cursor.expect("]");
  }
  cursor.expect("=");
  clause.subject = parse_expression(cursor);
}

void parse_condition(Cursor& cursor, WrittenClause& clause) {
  const auto parse_filter = [&] {
    if (cursor.accept("if")) clause.filters.push_back(parse_expression(cursor));
  };
  while (cursor.accept("for")) {
    for (ast::Expr& range : parse_expressions(cursor)) clause.ranges.push_back(std::move(range));
    parse_filter();
    cursor.expect(":");
  }
  clause.subject = parse_expression(cursor);
  parse_filter();
}

}  // namespace

WrittenClause parse_clause(const Tokens& tokens, Reporter& reporter) {
  Cursor cursor(tokens, reporter);
  cursor.syntax = ExpressionSyntax::Extended;
  cursor.end_name = "the end of the clause";
  WrittenClause clause{.location = cursor.peek().location};
  clause.kind = parse_keyword(cursor);
  clause.kind == Kind::Let ? parse_definition(cursor, clause) : parse_condition(cursor, clause);
  clause.location.range = cursor.range_from(0);
  cursor.accept(";");
  if (cursor.at_end()) return clause;
  if (cursor.at("=")) cursor.fail("an operator", "compare with `==`");
  cursor.fail("an operator or the end of the clause",
              cursor.peek().starts_line
                  ? "a line continues the clause above, unless it begins with `requires`, "
                    "`ensures`, `let` or `unset`"
                  : "");
}

}  // namespace croq::frontend
