#pragma once

#include <optional>

#include "frontend/lex/token.h"
#include "frontend/reporter.h"
#include "frontend/syntax/ast.h"

namespace croq::frontend {

/// A clause of a contract as it was written.
struct WrittenClause {
  enum class Kind : uint8_t { Requires, Ensures, Let, Unset };

  Kind kind = Kind::Requires;
  Location location;
  /// For `let`.
  ast::Name name;
  std::vector<ast::Name> indices;
  /// The comparisons after `for`.
  ast::Exprs ranges;
  ast::Expr subject;
  /// The conditions after `if`.
  ast::Exprs filters;
};

/// Throws `Abandoned` after a syntax error.
WrittenClause parse_clause(const Tokens& tokens, Reporter& reporter);

}  // namespace croq::frontend
