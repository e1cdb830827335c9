#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "debugger/expression/value.h"

namespace croq::frontend::ast {
struct Expr;
}

namespace croq::debugger {

struct Translation;

/// What the user typed: an expression of the language, with slices and a few more functions.
class Expression {
 public:
  /// Throws `UsageError` if the text is not one whole expression.
  explicit Expression(std::string_view text);

  /// Changes nothing in the run. Throws `UsageError` for a name, type or index that does not fit.
  Value evaluate(const Viewpoint& viewpoint) const;
  /// The same, where one number is needed.
  Number evaluate_number(const Viewpoint& viewpoint) const;

  /// A name that it uses and that has no meaning at `pc`.
  std::optional<std::string> unknown_name(const Names& names, uint32_t pc) const;
  /// Whether its text needs parentheses before a subscript.
  bool is_conditional() const;

 private:
  std::shared_ptr<const frontend::ast::Expr> tree_;
  /// By instruction, since a breakpoint's condition is evaluated for each thread at each visit.
  mutable std::map<uint32_t, std::shared_ptr<const Translation>> translations_;
};

}  // namespace croq::debugger
