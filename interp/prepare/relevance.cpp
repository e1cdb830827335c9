#include "interp/prepare/relevance.h"

#include <algorithm>
#include <utility>

#include "interp/contract/groups.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/reach.h"
#include "ir/walk.h"

namespace croq::interp {
namespace {

/// Marks what a run looks at, though no index or condition depends on it.
void mark_observed(const ir::Kernel& kernel, const ir::Stmt& stmt, const RunOptions& options,
                   ir::ReachAnalysis& reach) {
  const auto need_contents = [&](ir::ViewId view) {
    reach.mark(kernel[view].buffer, ir::Reach::Control);
  };
  const ir::Effects effects = ir::effects_of(stmt);
  if (effects.prints && options.print == nullptr) return;
  const ir::Operands operands = ir::operands_of(stmt);
  // What is carried into no variable or buffer leaves the kernel: in a message, or as its result.
  if (effects.is_opaque || (operands.defined.empty() && operands.written.empty())) {
    for (const ir::ExprId value : ir::carried_by(stmt)) reach.mark(value, ir::Reach::Control);
    for (const ir::ViewId view : operands.read) need_contents(view);
  }
  if (const auto* atomic = std::get_if<ir::Atomic>(&stmt.op))
    reach.mark(atomic->expected, ir::Reach::Control);
  if (const auto* mma = std::get_if<ir::Mma>(&stmt.op); mma != nullptr && mma->metadata) {
    need_contents(mma->metadata);
    need_contents(mma->a);
  }
}

/// Clauses are met and checked a group at a time, and only if the run needs some part of the group.
void mark_contract(const ir::Kernel& kernel, ir::ReachAnalysis& reach) {
  const ir::Contract& contract = ir::contract_of(kernel);
  const auto is_needed = [&](int place) {
    const ir::BufferId buffer = kernel.parameters[place].buffer;
    return !buffer || reach.of(buffer) != ir::Reach::Nothing;
  };
  const auto need = [&](int place) {
    if (!is_needed(place)) reach.mark(kernel.parameters[place].buffer, ir::Reach::Control);
  };
  for (const ir::Clause& clause : contract.unset) {
    ir::walk(contract, clause, [&](ir::FormulaId id, const ir::Formula& formula) {
      const int place = parameter_read_by(kernel, formula);
      if (place >= 0 && id != clause.subject) need(place);
    });
  }
  const std::vector<ClauseGroup> groups = groups_of(kernel);
  for (bool again = true; std::exchange(again, false);) {
    for (const ClauseGroup& group : groups) {
      if (std::ranges::none_of(group.parameters, is_needed) ||
          std::ranges::all_of(group.parameters, is_needed))
        continue;
      std::ranges::for_each(group.parameters, need);
      again = true;
    }
  }
}

}  // namespace

Relevance::Relevance(const ir::Kernel& kernel, const RunOptions& options)
    : variables(kernel.variables.size(), options.arithmetic != Arithmetic::CheckOnly),
      buffers(kernel.buffers.size(), options.arithmetic != Arithmetic::CheckOnly) {
  if (options.arithmetic != Arithmetic::CheckOnly) return;
  // A run makes every choice, to follow what was never written through the arm that is taken.
  ir::ReachAnalysis reach(kernel, [](const ir::Expr&) { return true; });
  for (const ir::BufferId buffer : options.computed) reach.mark(buffer, ir::Reach::Control);
  ir::walk(kernel, kernel.body,
           [&](ir::StmtId, const ir::Stmt& stmt) { mark_observed(kernel, stmt, options, reach); });
  mark_contract(kernel, reach);
  for (const ir::VariableId id : kernel.variables.ids())
    variables[id.index()] = reach.of(id) != ir::Reach::Nothing;
  for (const ir::BufferId id : kernel.buffers.ids())
    buffers[id.index()] = reach.of(id) != ir::Reach::Nothing;
}

}  // namespace croq::interp
