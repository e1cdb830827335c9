#pragma once

#include <string_view>
#include <variant>

#include "frontend/syntax/ast.h"
#include "support/finding.h"

namespace croq::frontend {

enum class ExpressionSyntax : uint8_t {
  /// Exactly what a kernel may hold.
  Kernel,
  /// That, and what only a contract or a debugger's user has:
  /// - A slice `a:b` in `x[...]`, `x.at(...)` or `f(...)` is a `Binary` with the text `:`. An end
  ///   that is left out is the `Name` `_`.
  /// - `$thread` and any reserved word are a `Name`.
  /// - `max(a, b)` is a `Component` whose first operand is the `Name` or `TypeName`.
  /// - `x.any` is a `Member`, and `x.any(a)` a `Method`, whatever the word.
  /// - `#` takes any operand, as in `#(i # j)`.
  Extended,
};

/// Parses text that is one whole expression, with no macros. Its locations are in no file. Text
/// that is anything else gives the first error.
std::variant<ast::Expr, Finding> parse_standalone_expression(std::string_view text,
                                                             ExpressionSyntax syntax);

}  // namespace croq::frontend
