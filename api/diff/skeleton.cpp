#include "api/diff/skeleton.h"

#include <algorithm>
#include <set>

#include "difftest/prepare.h"
#include "ir/walk.h"

namespace croq::api {
namespace {

class Slicer {
 public:
  explicit Slicer(ir::Kernel& kernel) : kernel_(kernel) {}

  void run() {
    forget_output_values();
    for (size_t known = SIZE_MAX; known != needed_.size();) {
      known = needed_.size();
      mark(kernel_.body);
    }
    prune(kernel_.body);
  }

 private:
  bool loads(const ir::Stmt& stmt) const {
    bool found = false;
    ir::walk_exprs(kernel_, stmt,
                   [&](ir::ExprId, const ir::Expr& expr) { found |= expr.op == ir::Op::Load; });
    return found;
  }

  void forget_output_values() {
    const std::vector<bool> read = difftest::read_buffers(kernel_);
    for (const ir::StmtId id : kernel_.stmts.ids()) {
      auto* store = std::get_if<ir::Store>(&kernel_.stmts[id].op);
      if (store == nullptr || read[kernel_[store->view].buffer.index()] || loads(kernel_[id]))
        continue;
      store->value = kernel_.exprs.add({.type = kernel_[store->value].type});
    }
  }

  enum class Loop : uint8_t { Kept, Dropped };

  /// Whether it does nothing but set variables that nothing needs.
  bool is_idle(ir::StmtId id, Loop innermost) const {
    const ir::Stmt& stmt = kernel_[id];
    if (std::holds_alternative<ir::Break>(stmt.op) ||
        std::holds_alternative<ir::Continue>(stmt.op)) {
      return innermost == Loop::Dropped;
    }
    if (const auto* assign = std::get_if<ir::Assign>(&stmt.op)) {
      return kernel_[assign->variable].kind == ir::VariableKind::Mutable &&
             !needed_.contains(assign->variable) && !loads(stmt);
    }
    const bool loops = std::holds_alternative<ir::For>(stmt.op);
    if ((!loops && !std::holds_alternative<ir::If>(stmt.op)) || loads(stmt)) return false;
    return std::ranges::all_of(ir::operands_of(stmt).regions, [&](const ir::Region* region) {
      return std::ranges::all_of(*region, [&](ir::StmtId inner) {
        return is_idle(inner, loops ? Loop::Dropped : innermost);
      });
    });
  }

  void mark(const ir::Region& region) {
    for (const ir::StmtId id : region) {
      if (is_idle(id, Loop::Kept)) continue;
      ir::walk_exprs(kernel_, kernel_[id], [&](ir::ExprId, const ir::Expr& expr) {
        if (expr.op == ir::Op::Variable) needed_.insert(expr.variable);
      });
      for (const ir::Region* nested : ir::operands_of(kernel_[id]).regions) mark(*nested);
    }
  }

  void prune(ir::Region& region) {
    std::erase_if(region, [&](ir::StmtId id) { return is_idle(id, Loop::Kept); });
    for (const ir::StmtId id : region) {
      for (const ir::Region* nested : ir::operands_of(kernel_[id]).regions) {
        prune(const_cast<ir::Region&>(*nested));
      }
    }
  }

  ir::Kernel& kernel_;
  std::set<ir::VariableId> needed_;
};

}  // namespace

ir::Kernel skeleton_of(ir::Kernel kernel) {
  Slicer(kernel).run();
  return kernel;
}

}  // namespace croq::api
