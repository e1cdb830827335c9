#include "codegen/analysis/participants.h"

#include "ir/analysis/threads.h"
#include "ir/fragment_layout.h"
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
    threads = algebra.facts().max_threads();
  }
  const auto members = ir::ThreadValues(algebra.kernel(), *threads, algebra.facts()).exactly(mask);
  if (!members) return std::nullopt;
  FixedParticipants fixed{.unit = ir::unit_size(participants.scope, *threads)};
  for (const ir::ThreadSet& part : ir::split_by_unit(*members, participants.scope)) {
    const int first = ir::lowest_thread(part);
    const ThreadRun run{first % fixed.unit, static_cast<int>(part.count())};
    if (part != ThreadRun{first, run.size}.threads()) return std::nullopt;
    if (!fixed.units.empty() && run != fixed.run) return std::nullopt;
    fixed.run = run;
    fixed.units.push_back(first / fixed.unit);
  }
  // With no participants, nothing is ever done.
  if (fixed.units.empty()) return FixedParticipants{.unit = 1, .run = {0, 1}, .units = {0}};
  return fixed;
}

}  // namespace croq::codegen
