#include "frontend/passes/passes.h"
#include "ir/analysis/regions.h"
#include "ir/query.h"
#include "ir/walk.h"

namespace croq::frontend {
namespace {

void clean(Context& cx, ir::Region& region, const std::vector<bool>& read) {
  ir::Region kept;
  for (const ir::StmtId id : region) {
    ir::Stmt& stmt = cx.kernel.stmts[id];
    for (ir::Region* inner : ir::regions_of(stmt)) clean(cx, *inner, read);
    const auto* assign = std::get_if<ir::Assign>(&stmt.op);
    const auto* branch = std::get_if<ir::If>(&stmt.op);
    if (branch != nullptr && cx.literal(branch->condition)) {
      const ir::Region& taken =
          cx.literal(branch->condition) == 1 ? branch->then_body : branch->else_body;
      kept.insert(kept.end(), taken.begin(), taken.end());
    } else if (assign == nullptr || !cx.kernel[assign->variable].hidden ||
               read[assign->variable.index()] || ir::can_fault(cx.kernel, assign->value)) {
      kept.push_back(id);
    }
  }
  region = std::move(kept);
}

}  // namespace

void clean_up(Context& cx, ir::Launch& launch) {
  std::vector<bool> read(cx.kernel.variables.size());
  ir::walk(cx.kernel, launch.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    ir::walk_exprs(cx.kernel, stmt, [&](ExprId, const ir::Expr& expr) {
      if (expr.op == ir::Op::Variable) read[expr.variable.index()] = true;
    });
  });
  clean(cx, launch.body, read);
}

}  // namespace croq::frontend
