#include "ir/analysis/barriers.h"

#include <set>

#include "codegen/passes/passes.h"
#include "ir/analysis/facts.h"
#include "ir/analysis/regions.h"
#include "ir/walk.h"

namespace croq::codegen {
namespace {

using ir::StmtId;

/// A loop of MMAs that ends with an added barrier often needs it only once, afterwards. Repeating
/// it there changes nothing, and lets the search drop whichever of the two it can.
ir::Region repeat_barriers_after_loops(ir::Kernel& kernel, const ir::Region& region) {
  ir::Region result;
  for (const StmtId id : region) {
    result.push_back(id);
    const auto* loop = std::get_if<ir::For>(&kernel[id].op);
    if (loop == nullptr || loop->body.empty() || !ir::contains<ir::Mma>(kernel, loop->body))
      continue;
    const ir::Stmt last = kernel[loop->body.back()];
    const auto* barrier = std::get_if<ir::Barrier>(&last.op);
    if (barrier == nullptr || barrier->origin != ir::Origin::Added) continue;
    if (ir::contains<ir::Exit>(kernel, loop->body)) continue;
    // The mask must mean the same outside the loop.
    std::set<ir::VariableId> set_inside;
    ir::walk(kernel, {id}, [&](StmtId, const ir::Stmt& stmt) {
      for (const auto variable : ir::operands_of(stmt).defined) set_inside.insert(variable);
    });
    bool portable = true;
    ir::walk_exprs(kernel, last, [&](ir::ExprId, const ir::Expr& expr) {
      portable &= !set_inside.contains(expr.variable);
    });
    if (portable) result.push_back(kernel.stmts.add(last));
  }
  return result;
}

}  // namespace

void drop_redundant_barriers(ir::Kernel& kernel) {
  const std::vector<StmtId> launches = launches_of(kernel);
  for (const StmtId launch : launches) {
    rewrite_regions(kernel, launch, [&](const ir::Region& region) {
      return repeat_barriers_after_loops(kernel, region);
    });
  }
  ir::Facts facts(kernel);
  for (const StmtId launch : launches) {
    facts.enter(launch);
    ir::ThreadValues values(kernel, facts.max_threads(), facts);
    ir::Region& body = std::get<ir::Launch>(kernel.stmts[launch].op).body;
    ir::erase_statements(kernel, body, ir::redundant_barriers(kernel, body, values, values.all()));
  }
}

}  // namespace croq::codegen
