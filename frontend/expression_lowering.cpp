#include "frontend/expression_lowering.h"

#include <fmt/core.h>

#include "frontend/lower/memory/tiles.h"
#include "frontend/lower/scalar/expressions.h"
#include "support/error.h"
#include "support/overloaded.h"

namespace croq::frontend {
namespace {

using Operand = ExpressionLowering::Operand;
using Number = ExpressionLowering::Number;
using Numbers = ExpressionLowering::Numbers;
using Views = ExpressionLowering::Views;

Value value_of(const Operand& operand) {
  return std::visit(
      Overloaded{[](const Number& number) -> Value { return Scalar{number.value, number.bound}; },
                 [](const Numbers& numbers) -> Value {
                   List list{.is_shape = numbers.is_shape};
                   for (const Number& item : numbers.items)
                     list.items.push_back({item.value, item.bound});
                   return list;
                 },
                 [](const Views& views) -> Value {
                   return Tile{.cases = views.cases,
                               .selector = views.selector,
                               .open_axes = views.array_axes,
                               .squeezable = true};
                 }},
      operand);
}

Operand operand_of(Context& cx, const Value& value) {
  if (const auto* tile = std::get_if<Tile>(&value))
    return Views{{tile->cases, tile->selector}, tile->open_axes};
  if (const auto* scalar = std::get_if<Scalar>(&value)) return Number{scalar->value, scalar->bound};
  const auto* list = std::get_if<List>(&value);
  if (list == nullptr) fail_kind(cx, {}, "a number, a shape or a tile", value);
  Numbers numbers{.is_shape = list->is_shape};
  for (const Scalar& item : list->items) {
    if (!item.value) fail_kind(cx, {}, "an integer", Wildcard{});
    numbers.items.push_back({item.value, item.bound});
  }
  return numbers;
}

}  // namespace

struct ExpressionLowering::State {
  Options options;
  Facts facts;
  Context cx{options, facts, ir::Dialect::Current};
  ir::Region emitted;
};

ExpressionLowering::ExpressionLowering(const ir::Kernel& kernel, const ir::Target& target)
    : state_(std::make_unique<State>()) {
  state_->options.target = &target;
  Context& cx = state_->cx;
  cx.kernel.dialect = kernel.dialect;
  cx.kernel.variables = kernel.variables;
  cx.kernel.exprs = kernel.exprs;
  cx.kernel.buffers = kernel.buffers;
  cx.place.region = &state_->emitted;
  cx.place.threads.set();
}

ExpressionLowering::~ExpressionLowering() = default;

ir::Kernel& ExpressionLowering::kernel() { return state_->cx.kernel; }

const ir::Kernel& ExpressionLowering::kernel() const { return state_->cx.kernel; }

ast::Expr ExpressionLowering::quote(const Operand& operand) {
  auto& symbols = state_->cx.scopes.back().symbols;
  const std::string name = fmt::format("operand {}", symbols.size() + 1);
  symbols[name] = {value_of(operand)};
  return {.kind = ast::ExprKind::Name, .text = name};
}

ExpressionLowering::Result ExpressionLowering::lower(const ast::Expr& expr) {
  Context& cx = state_->cx;
  state_->emitted.clear();
  Result result;
  try {
    result.value = operand_of(cx, evaluate(cx, expr));
  } catch (const Abandoned&) {
    throw UsageError(cx.findings.back().message);
  } catch (const NotModelled& gap) {
    throw UsageError(gap.what + " cannot be evaluated");
  }
  for (const ir::StmtId id : state_->emitted) {
    if (const auto* definition = std::get_if<ir::Assign>(&cx.kernel[id].op))
      result.definitions.push_back(*definition);
    const auto* check = std::get_if<ir::Assert>(&cx.kernel[id].op);
    if (check != nullptr && check->code->severity == Severity::Error)
      result.checks.push_back(*check);
  }
  return result;
}

bool ExpressionLowering::continues_view(const ast::Expr& method) {
  if (method.kind != ast::ExprKind::Method || method.operands[0].kind != ast::ExprKind::Method)
    return false;
  return method.text == "at" ? selects_tile(method)
                             : method.text == "from" || method.text == "step";
}

}  // namespace croq::frontend
