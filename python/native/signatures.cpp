#include <algorithm>
#include <map>

#include "ir/dimensions.h"
#include "ir/print.h"
#include "ir/query.h"
#include "ir/walk.h"
#include "python/native/functions.h"

namespace croq::python {
namespace {

using ir::Op;

/// Writes the host's integers in terms of the arguments: a number, `["extent", parameter, axis]`,
/// `["scalar", parameter]` or `[operator, left, right]`. Null stands for what only a run can tell.
class Formulas {
 public:
  explicit Formulas(const ir::Kernel& kernel) : kernel_(kernel) {
    for (size_t nth = 0; nth < kernel.parameters.size(); ++nth) {
      const ir::VariableId variable = kernel.parameters[nth].variable;
      if (variable && ir::is_integer(kernel[variable].type)) known_[variable] = {"scalar", nth};
    }
    for (const ir::Solution& solution : ir::solve_dimensions(kernel)) {
      Json value = {"extent", solution.parameter, solution.axis};
      for (const ir::Solution::Step& step : solution.steps)
        value = combine(step.op, value, of(step.operand));
      known_[solution.dimension] = std::move(value);
    }
    ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
      const auto* assign = std::get_if<ir::Assign>(&stmt.op);
      if (assign != nullptr && kernel[assign->variable].kind == ir::VariableKind::Constant)
        constants_[assign->variable] = assign->value;
    });
  }

  Json of(ir::ExprId id) {
    const ir::Expr& expr = kernel_[id];
    if (!ir::is_integer(expr.type) || --budget_ < 0) return nullptr;
    if (expr.op == Op::Literal) return expr.integer;
    if (expr.op == Op::Cast) return ir::bit_width(expr.type) >= 32 ? of(expr.operands[0]) : Json();
    if (expr.op != Op::Variable)
      return expr.operands.size() == 2
                 ? combine(expr.op, of(expr.operands[0]), of(expr.operands[1]))
                 : Json();
    if (known_.contains(expr.variable)) return known_[expr.variable];
    if (constants_.contains(expr.variable)) return of(constants_[expr.variable]);
    return kernel_[expr.variable].formula ? of(kernel_[expr.variable].formula) : Json();
  }

 private:
  static Json combine(Op op, const Json& left, const Json& right) {
    static const std::map<Op, const char*> names = {
        {Op::Add, "+"}, {Op::Sub, "-"},        {Op::Mul, "*"},   {Op::Div, "/"},
        {Op::Rem, "%"}, {Op::CeilDiv, "cdiv"}, {Op::Min, "min"}, {Op::Max, "max"}};
    if (!names.contains(op) || left.is_null() || right.is_null()) return nullptr;
    return Json::array({names.at(op), left, right});
  }

  const ir::Kernel& kernel_;
  std::map<ir::VariableId, Json> known_;
  std::map<ir::VariableId, ir::ExprId> constants_;
  /// Shared operands would make a tree grow exponentially.
  int budget_ = 10000;
};

Json result_shape(const ir::Kernel& kernel) {
  Formulas formulas(kernel);
  std::optional<Json> shape;
  ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    const auto* exit = std::get_if<ir::Return>(&stmt.op);
    if (exit == nullptr || !exit->buffer) return;
    Json extents = Json::array();
    for (const ir::ExprId extent : kernel[exit->buffer].shape) {
      const Json formula = formulas.of(extent);
      extents.push_back(!shape || (*shape)[extents.size()] == formula ? formula : Json());
    }
    shape = std::move(extents);
  });
  return shape.value_or(Json(kernel.result->rank, nullptr));
}

}  // namespace

Json describe(const ir::Kernel& kernel) {
  const std::vector<bool> written = ir::written_buffers(kernel);
  Json parameters = Json::array();
  for (const ir::Parameter& parameter : kernel.parameters) {
    Json entry = {{"name", parameter.name}, {"kind", "stream"}};
    if (parameter.kind == ir::ParameterKind::Scalar)
      entry.update({{"kind", "scalar"}, {"type", ir::name_of(kernel[parameter.variable].type)}});
    if (parameter.kind == ir::ParameterKind::Tensor) {
      entry.update({{"kind", "tensor"},
                    {"type", ir::name_of(kernel[parameter.buffer].type)},
                    {"written", static_cast<bool>(written[parameter.buffer.index()])}});
      for (const ir::ExprId extent : kernel[parameter.buffer].shape)
        entry["shape"].push_back(ir::to_string(kernel, extent));
    }
    parameters.push_back(std::move(entry));
  }
  Json all = {{"name", kernel.name},
              {"signature", codegen::signature_of(kernel)},
              {"parameters", parameters}};
  if (kernel.result)
    all["result"] = {{"type", ir::name_of(kernel.result->type)}, {"shape", result_shape(kernel)}};
  return all;
}

}  // namespace croq::python
