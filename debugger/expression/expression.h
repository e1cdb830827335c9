#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/expression/value.h"

namespace croq::debugger {

/// What the user typed: the language's scalar expressions, with its precedence, and slices.
struct Expression {
  enum class Kind : uint8_t {
    Literal,
    Name,
    /// `text` is the operator. `|` is the element count, and `#` the bound.
    Unary,
    Binary,
    Conditional,
    /// `text` is the function.
    Call,
    /// `operands[0].text(operands[1], ...)`; `x[i, j]` is the member `at`.
    Member,
    /// `a:b` among indices. An end that is left out is `Absent`.
    Range,
    Absent,
  };

  Kind kind = Kind::Absent;
  std::string text;
  std::vector<Expression> operands;
  Number literal;
};

/// Throws `UsageError` if the text is not one whole expression.
Expression parse_expression(std::string_view text);

/// Changes nothing in the run. Throws `UsageError` for a name, type or index that does not fit.
Value evaluate(const Expression& expression, const Viewpoint& viewpoint);
/// The same, where one number is needed.
Number evaluate_number(const Expression& expression, const Viewpoint& viewpoint);

/// A name that the expression uses and that has no meaning at `pc`.
std::optional<std::string> unknown_name(const Expression& expression, const Names& names,
                                        uint32_t pc);

}  // namespace croq::debugger
