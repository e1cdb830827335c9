#include "interp/prepare/relevance.h"

#include <algorithm>

#include "ir/walk.h"

namespace croq::interp {
namespace {

class Propagator {
 public:
  Propagator(const ir::Kernel& kernel, bool prints, Relevance& relevance)
      : kernel_(kernel), prints_(prints), relevance_(relevance) {}

  /// Whether anything new was found.
  bool pass() {
    changed_ = false;
    ir::walk(kernel_, kernel_.body, [&](ir::StmtId, const ir::Stmt& stmt) { visit(stmt); });
    return changed_;
  }

 private:
  void mark(std::vector<bool>& flags, uint32_t index) {
    changed_ = changed_ || !flags[index];
    flags[index] = true;
  }

  void need(const ir::Expr& expr) {
    if (expr.op == ir::Op::Variable) mark(relevance_.variables, expr.variable.index());
    if (expr.op == ir::Op::Load) mark(relevance_.buffers, kernel_[expr.view].buffer.index());
  }

  void need(ir::ExprId root) {
    ir::walk(kernel_, root, [&](ir::ExprId, const ir::Expr& expr) { need(expr); });
  }

  /// Inside any expression, these operands decide what else is touched or whether it faults.
  void need_steering_operands(const ir::Expr& expr) {
    using ir::Op;
    if (expr.op == Op::Load) {
      for (const ir::ExprId index : expr.operands) need(index);
      for (const ir::ExprId part : ir::exprs_of(kernel_[expr.view])) need(part);
    } else if (expr.op == Op::Select || expr.op == Op::And || expr.op == Op::Or) {
      need(expr.operands[0]);
    } else if (!ir::is_float(expr.type) &&
               (expr.op == Op::Div || expr.op == Op::Rem || expr.op == Op::CeilDiv)) {
      need(expr.operands[1]);
    }
  }

  /// The operand that only passes into the statement's results, if it has one.
  static ir::ExprId passed_value(const ir::Stmt& stmt) {
    if (const auto* assign = std::get_if<ir::Assign>(&stmt.op)) return assign->value;
    if (const auto* store = std::get_if<ir::Store>(&stmt.op)) return store->value;
    if (const auto* atomic = std::get_if<ir::Atomic>(&stmt.op)) return atomic->value;
    if (const auto* fill = std::get_if<ir::Fill>(&stmt.op)) return fill->value;
    return {};
  }

  void visit(const ir::Stmt& stmt) {
    const ir::Operands operands = ir::operands_of(stmt);
    ir::walk_exprs(kernel_, stmt,
                   [&](ir::ExprId, const ir::Expr& expr) { need_steering_operands(expr); });
    if (std::holds_alternative<ir::Print>(stmt.op) && !prints_) return;
    if (const auto* mma = std::get_if<ir::Mma>(&stmt.op); mma != nullptr && mma->metadata) {
      for (const ir::ViewId checked : {mma->metadata, mma->a})
        mark(relevance_.buffers, kernel_[checked].buffer.index());
    }
    bool result_needed = std::holds_alternative<ir::Call>(stmt.op);
    for (const ir::VariableId id : operands.defined) {
      result_needed = result_needed || relevance_.variables[id.index()];
    }
    for (const ir::ViewId view : operands.written) {
      result_needed = result_needed || relevance_.buffers[kernel_[view].buffer.index()];
      for (const ir::ExprId part : ir::exprs_of(kernel_[view])) need(part);
    }
    for (const ir::ViewId view : operands.read) {
      if (result_needed) mark(relevance_.buffers, kernel_[view].buffer.index());
      for (const ir::ExprId part : ir::exprs_of(kernel_[view])) need(part);
    }
    const ir::ExprId passed = passed_value(stmt);
    const bool only_passed = std::count(operands.exprs.begin(), operands.exprs.end(), passed) == 1;
    for (const ir::ExprId id : operands.exprs) {
      if (result_needed || id != passed || !only_passed) need(id);
    }
  }

  const ir::Kernel& kernel_;
  bool prints_;
  Relevance& relevance_;
  bool changed_ = false;
};

}  // namespace

Relevance::Relevance(const ir::Kernel& kernel, const RunOptions& options)
    : variables(kernel.variables.size(), options.arithmetic != Arithmetic::CheckOnly),
      buffers(kernel.buffers.size(), options.arithmetic != Arithmetic::CheckOnly) {
  if (options.arithmetic != Arithmetic::CheckOnly) return;
  for (const ir::Buffer& buffer : kernel.buffers) {
    for (const ir::ExprId extent : buffer.shape) {
      ir::walk(kernel, extent, [&](ir::ExprId, const ir::Expr& expr) {
        if (expr.op == ir::Op::Variable) variables[expr.variable.index()] = true;
      });
    }
  }
  for (const ir::BufferId buffer : options.computed) buffers[buffer.index()] = true;
  Propagator propagator(kernel, options.print != nullptr, *this);
  while (propagator.pass()) {
  }
}

}  // namespace croq::interp
