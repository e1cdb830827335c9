#include "frontend/syntax/standalone.h"

#include <gtest/gtest.h>

#include <string>

namespace croq::frontend {
namespace {

std::string tree_of(const ast::Expr& expr) {
  if (expr.kind == ast::ExprKind::Literal) return std::to_string(expr.integer);
  if (expr.operands.empty()) return expr.text;
  std::string text = "(" + (expr.kind == ast::ExprKind::Subscript ? "[]" : expr.text);
  for (const ast::Expr& operand : expr.operands)
    text += (text == "(" ? "" : " ") + tree_of(operand);
  return text + ")";
}

/// The tree, or `column: message`.
std::string parsed(std::string_view text, ExpressionSyntax syntax) {
  const auto result = parse_standalone_expression(text, syntax);
  if (const auto* expr = std::get_if<ast::Expr>(&result)) return tree_of(*expr);
  const auto& error = std::get<Finding>(result);
  return std::to_string(error.location.column) + ": " + error.message;
}

TEST(StandaloneExpression, HasThePrecedenceOfTheLanguage) {
  for (const auto syntax : {ExpressionSyntax::Kernel, ExpressionSyntax::Extended}) {
    EXPECT_EQ(parsed("a * b & 3 + x.at(i # j)", syntax), "(+ (* a (& b 3)) (at x (# i j)))");
    EXPECT_EQ(parsed("x[c ? a : b]", syntax), "([] x (? c a b))");
  }
}

TEST(StandaloneExpression, OnlyADebuggerMayTypeSlicesAndCalls) {
  for (const auto& [text, tree] : {std::pair{"x[0:2, :]", "([] x (: 0 2) (: _ _))"},
                                   {"x.at(1:, :n + 1)", "(at x (: 1 _) (: _ (+ n 1)))"},
                                   {"max(a, $thread)", "(max a $thread)"},
                                   {"x.size + local", "(+ (size x) local)"},
                                   {"#(i)", "(# (i))"}}) {
    EXPECT_EQ(parsed(text, ExpressionSyntax::Extended), tree);
    EXPECT_TRUE(std::holds_alternative<Finding>(
        parse_standalone_expression(text, ExpressionSyntax::Kernel)))
        << text;
  }
}

TEST(StandaloneExpression, LocatesItsFirstError) {
  const auto error = [](std::string_view text) { return parsed(text, ExpressionSyntax::Extended); };
  EXPECT_EQ(error(""), "1: expected a value, but found the end of the expression");
  EXPECT_EQ(error("a +"), "4: expected a value, but found the end of the expression");
  EXPECT_EQ(error("a b"), "3: expected an operator, but found `b`");
  EXPECT_EQ(error("0:2"), "2: expected an operator, but found `:`");
  EXPECT_EQ(error(std::string(9999, '(')), "201: this is nested more than 200 levels deep");
}

}  // namespace
}  // namespace croq::frontend
