#include "codegen/analysis/participants.h"

#include <algorithm>

#include "ir/fragment_layout.h"
#include "ir/query.h"
#include "ir/walk.h"

namespace croq::codegen {

using ir::ExprId;
using ir::Op;

bool ThreadRun::whole_warps() const {
  return first % ir::kWarpSize == 0 && size % ir::kWarpSize == 0;
}

bool varies_by_thread(Algebra& algebra, ExprId id) {
  bool varies = false;
  ir::walk(algebra.kernel(), id, [&](ExprId, const ir::Expr& expr) {
    varies |= expr.op == Op::ThreadId || expr.op == Op::Load;
    if (varies || expr.op != Op::Variable || !algebra.facts().set_in_launch(expr.variable)) return;
    if (algebra.kernel()[expr.variable].kind == ir::VariableKind::BlockIndex) return;
    const ExprId value = algebra.facts().definition(expr.variable);
    varies = !value || varies_by_thread(algebra, value);
  });
  return varies;
}

std::optional<std::vector<int64_t>> values_by_thread(Algebra& algebra, ExprId id, int threads) {
  int thread = 0;
  const ir::LeafValue leaf = [&](const ir::Expr& expr) -> std::optional<int64_t> {
    if (expr.op == Op::ThreadId) return thread;
    if (expr.op != Op::Variable) return std::nullopt;
    // The definition comes first: what is known of this thread's value says nothing of the others'.
    const ExprId value = algebra.facts().definition(expr.variable);
    if (value && algebra.facts().set_in_launch(expr.variable))
      return ir::evaluate_integer(algebra.kernel(), value, leaf);
    return algebra.facts().range(expr.variable).point();
  };
  std::vector<int64_t> values;
  for (; thread < threads; ++thread) {
    const auto value = ir::evaluate_integer(algebra.kernel(), id, leaf);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

std::optional<std::vector<bool>> threads_where(Algebra& algebra, ExprId condition, int threads) {
  if (!condition) return std::vector<bool>(threads, true);
  const auto values = values_by_thread(algebra, condition, threads);
  if (!values) return std::nullopt;
  return std::vector<bool>(values->begin(), values->end());
}

std::vector<bool> possible_threads(Algebra& algebra, ExprId condition, std::vector<bool> active) {
  const ir::Expr& expr = algebra.kernel()[condition];
  if (expr.op == Op::And) {
    return possible_threads(algebra, expr.operands[1],
                            possible_threads(algebra, expr.operands[0], std::move(active)));
  }
  const auto holds = threads_where(algebra, condition, static_cast<int>(active.size()));
  for (size_t thread = 0; holds && thread < active.size(); ++thread)
    active[thread] = active[thread] && (*holds)[thread];
  return active;
}

ExprId essential_mask(Algebra& algebra, ExprId mask) {
  if (!mask) return {};
  if (algebra.kernel()[mask].op != Op::And)
    return varies_by_thread(algebra, mask) ? mask : ExprId();
  const std::vector<ExprId> operands = algebra.kernel()[mask].operands;
  const ExprId left = essential_mask(algebra, operands[0]);
  const ExprId right = essential_mask(algebra, operands[1]);
  if (!left || !right) return left ? left : right;
  return algebra.builder().binary(Op::And, left, right);
}

std::optional<FixedParticipants> fix_participants(Algebra& algebra,
                                                  const ir::Participants& participants,
                                                  std::optional<int> threads) {
  if (participants.scope == ir::Scope::Thread)
    return FixedParticipants{.unit = 1, .run = {0, 1}, .units = {0}};
  const ExprId mask = essential_mask(algebra, participants.mask);
  if (!threads) {
    // A block of run-time size holds whole warps or warpgroups if the kernel names them.
    if (mask || participants.scope == ir::Scope::Block) return std::nullopt;
    threads = algebra.thread().range().high + 1;
  }
  const auto members = threads_where(algebra, mask, *threads);
  if (!members) return std::nullopt;
  FixedParticipants fixed{.unit = ir::unit_size(participants.scope, *threads)};
  for (int start = 0; start < *threads; start += fixed.unit) {
    const auto begin = members->begin() + start;
    const auto end = members->begin() + std::min(start + fixed.unit, *threads);
    const auto first = std::find(begin, end, true);
    if (first == end) continue;
    const auto last = std::find(first, end, false);
    const ThreadRun run{static_cast<int>(first - begin), static_cast<int>(last - first)};
    if (std::find(last, end, true) != end) return std::nullopt;
    if (!fixed.units.empty() && run != fixed.run) return std::nullopt;
    fixed.run = run;
    fixed.units.push_back(start / fixed.unit);
  }
  // A participant set with no threads is never asked to do anything.
  if (fixed.units.empty()) return FixedParticipants{.unit = 1, .run = {0, 1}, .units = {0}};
  return fixed;
}

}  // namespace croq::codegen
