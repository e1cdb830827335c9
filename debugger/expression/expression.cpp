#include "debugger/expression/expression.h"

#include <utility>
#include "debugger/expression/contract_values.h"
#include "debugger/expression/translate.h"
#include "frontend/syntax/standalone.h"
#include "support/error.h"
#include "support/overloaded.h"

namespace croq::debugger {
namespace {

namespace ast = frontend::ast;

ast::Expr parse(std::string_view text) {
  auto parsed = frontend::parse_standalone_expression(text, frontend::ExpressionSyntax::Extended);
  if (const auto* mistake = std::get_if<Finding>(&parsed)) throw UsageError(mistake->message);
  return std::get<ast::Expr>(std::move(parsed));
}

Value compute(const Term& term, Calculator& calculator) {
  return std::visit(
      Overloaded{[&](const Term::Scalar& scalar) -> Value {
                   if (scalar.variable) return value_of(calculator.viewpoint(), scalar.variable);
                   Number number = calculator.number(scalar.number.value);
                   number.variable = {};
                   return number;
                 },
                 [&](const Term::List& list) -> Value {
                   Shape shape;
                   for (const auto& item : list.items)
                     shape.extents.push_back(calculator.index(item.value));
                   return shape;
                 },
                 [&](const Term::Tile& tile) -> Value { return calculator.slice(tile.view); },
                 [&](const Term::Slots& slots) -> Value {
                   return Signals{static_cast<int>(calculator.index(slots.first)), slots.count};
                 },
                 [&](const Term::Choice& choice) -> Value {
                   return compute(
                       choice.cases[calculator.choice(choice.selector, choice.cases.size())],
                       calculator);
                 }},
      term.form);
}

std::optional<std::string> first_unknown_name(const ast::Expr& expr, const Names& names,
                                              uint32_t pc) {
  if (expr.kind == ast::ExprKind::Name && !is_predefined(expr.text) && !names.find(expr.text, pc) &&
      !find_definition(names.kernel(), expr.text))
    return expr.text;
  for (const ast::Exprs* parts : {&expr.operands, &expr.extra}) {
    for (const ast::Expr& part : *parts) {
      const bool is_function = expr.kind == ast::ExprKind::Component &&
                               &part == expr.operands.data() && part.kind == ast::ExprKind::Name;
      if (is_function) continue;
      if (auto name = first_unknown_name(part, names, pc)) return name;
    }
  }
  return std::nullopt;
}

}  // namespace

Expression::Expression(std::string_view text) : tree_(std::make_shared<ast::Expr>(parse(text))) {}

Value Expression::evaluate(const Viewpoint& viewpoint) const {
  std::shared_ptr<const Translation>& translation = translations_[viewpoint.pc()];
  if (!translation) translation = translate(*tree_, viewpoint);
  Calculator calculator(translation->lowering.kernel(), viewpoint, &translation->definitions);
  return compute(translation->term, calculator);
}

Number Expression::evaluate_number(const Viewpoint& viewpoint) const {
  return only_number(evaluate(viewpoint), viewpoint);
}

std::optional<std::string> Expression::unknown_name(const Names& names, uint32_t pc) const {
  return first_unknown_name(*tree_, names, pc);
}

bool Expression::is_conditional() const { return tree_->kind == ast::ExprKind::Conditional; }

}  // namespace croq::debugger
