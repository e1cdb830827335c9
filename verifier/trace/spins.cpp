// A loop that only waits for a flag is traced as its last turn, with no iteration. That is exact if
// every turn begins alike, so that each does the same for the same value of the flag. The value is
// unknown, which covers the earlier turns too. Whether the last one ever comes is for the proof of
// progress to say.
#include <algorithm>
#include <set>
#include <utility>

#include "ir/analysis/effects.h"
#include "ir/analysis/regions.h"
#include "ir/query.h"
#include "ir/walk.h"
#include "verifier/trace/tracer.h"

namespace croq::verifier {
namespace {

bool only_reads(const ir::Kernel& kernel, const ir::Atomic& atomic) {
  using ir::AtomicOp;
  if (atomic.op == AtomicOp::Load) return true;
  const std::optional<int64_t> operand = ir::literal_value(kernel, atomic.value);
  if (atomic.op == AtomicOp::CompareAndSwap)
    return operand && operand == ir::literal_value(kernel, atomic.expected);
  return operand == 0 && (atomic.op == AtomicOp::Add || atomic.op == AtomicOp::Sub ||
                          atomic.op == AtomicOp::Or || atomic.op == AtomicOp::Xor);
}

/// The one atomic of a loop that otherwise only computes and fences.
ir::StmtId poll_of(const ir::Kernel& kernel, const Flow& flow, const ir::While& loop,
                   ir::StmtId id) {
  const auto is_atomic = [&](ir::StmtId stmt) { return ir::is_one_of<ir::Atomic>(kernel[stmt]); };
  const auto poll = std::ranges::find_if(loop.body, is_atomic);
  if (poll == loop.body.end() || !only_reads(kernel, std::get<ir::Atomic>(kernel[*poll].op)))
    return {};
  const bool does_more = ir::contains_if(kernel, {id}, [&](const ir::Stmt& stmt) {
    bool loads_written = false;
    ir::walk_exprs(kernel, stmt, [&](ir::ExprId, const ir::Expr& expr) {
      loads_written |= expr.op == ir::Op::Load && flow.is_written(kernel[expr.view].buffer);
    });
    return loads_written || (&stmt != &kernel[*poll] && &stmt != &kernel[id] &&
                             !ir::is_one_of<ir::Assign, ir::If, ir::Break, ir::Fence>(stmt));
  });
  return does_more ? ir::StmtId() : *poll;
}

/// The variables that the loop sets, less those that every turn sets before it reads them or
/// leaves.
std::set<ir::VariableId> lasting_variables(const ir::Kernel& kernel, const Flow& flow,
                                           const ir::While& loop, ir::StmtId id) {
  std::set<ir::VariableId> read;
  std::set<ir::VariableId> fresh;
  std::set<ir::VariableId> lasting;
  bool may_have_left = false;
  for (const ir::StmtId top : loop.body) {
    ir::walk(kernel, {top}, [&](ir::StmtId inner, const ir::Stmt& stmt) {
      ir::walk_exprs(kernel, stmt, [&](ir::ExprId, const ir::Expr& expr) {
        if (expr.op == ir::Op::Variable) read.insert(expr.variable);
      });
      may_have_left |= ir::is_one_of<ir::Break>(stmt);
      for (const ir::VariableId variable : ir::operands_of(stmt).defined) {
        if (inner == top && !may_have_left && !read.contains(variable)) fresh.insert(variable);
        const bool is_constant = kernel[variable].kind != ir::VariableKind::Mutable;
        if (!fresh.contains(variable) && !(is_constant && flow.is_local_to(variable, id)))
          lasting.insert(variable);
      }
    });
  }
  return lasting;
}

}  // namespace

// As in `seen = load(flag); while (seen != 1) { seen = load(flag); }`. Where the first read ends
// the wait, the loop is traced as if it had made that read itself.
bool Tracer::repeats_last_read(const ir::While& op, ir::StmtId poll, const Bindings& next,
                               Term enters, Term goes_on) {
  const std::deque<FlagOperation>& operations = at_.thread_class->flag_operations;
  if (at_.probing || operations.empty() || ir::contains<ir::Fence>(kernel_, op.body)) return false;
  const FlagOperation& first = operations.back();
  const auto& atomic = std::get<ir::Atomic>(kernel_[poll].op);
  if (first.op != ir::AtomicOp::Load || first.result.empty() || first.access->guard != guard() ||
      first.access->buffer != kernel_[atomic.view].buffer || op.body.front() != poll ||
      std::ranges::any_of(at_.thread_class->fences, [&](const Fence& fence) {
        return fence.point->order > first.access->point->order;
      })) {
    return false;
  }
  at_.probing = true;
  const Term element = tile_of(atomic.view).place(indices(atomic.indices)).flat;
  at_.probing = false;
  const Term seen = next[atomic.result.index()].value.term;
  const auto as_first = [&](Term term) {
    return rewrite(term, [&](Term part) { return part == seen ? first.result : Term(); });
  };
  Term differs = !equal(element, first.access->place.flat) || (!enters && as_first(goes_on));
  for (const ir::VariableId variable : kernel_.variables.ids()) {
    const Binding& before = binding(variable);
    const Value& after = next[variable.index()].value;
    if (flow_.is_local_to(variable, stmt_) && kernel_[variable].kind != ir::VariableKind::Mutable)
      continue;
    if (before.unset != next[variable.index()].unset) return false;
    if (before.value.term == after.term && before.value.overflowed == after.overflowed) continue;
    if (before.value.term.empty() || after.term.empty()) return false;
    differs =
        differs ||
        (!enters && (before.value.overflowed || !equal(as_first(after.term), before.value.term)));
  }
  return !possible(differs);
}

bool Tracer::trace_as_wait(const ir::While& op) {
  const ir::StmtId loop = stmt_;
  if (launch_ == nullptr) return false;
  const ir::StmtId poll = poll_of(kernel_, flow_, op, loop);
  if (!poll || !launch_->flag_use.acted_on.contains(poll) ||
      ir::is_float(kernel_.buffer_of(std::get<ir::Atomic>(kernel_[poll].op).view).type))
    return false;
  const ThreadState entry = state_;
  const std::set<ir::VariableId> lasting = lasting_variables(kernel_, flow_, op, loop);
  Bindings next;
  bool always_enters = false;
  // Gives the condition that another turn follows, and leaves the variables as if none did.
  const auto turn = [&] {
    auto outer_breaks = std::exchange(breaks_, {});
    const Term at_start = when();
    values_.clear();
    const Term enters = condition(op.condition) || terms_.truth(always_enters);
    under(!enters, [&] { jump(breaks_); });
    state_.running = entry.running && enters;
    trace(op.body);
    Term goes_on = assuming(at_start && enters, when());
    if (!goes_on.is_false()) goes_on = goes_on && condition(op.condition);
    next = state_.bindings;
    for (const Jump& left : breaks_)
      merge(assuming(at_start, left.when), left.bindings, state_.bindings);
    state_.running = entry.running;
    breaks_ = std::move(outer_breaks);
    return std::pair(enters, goes_on);
  };

  const bool was_probing = std::exchange(at_.probing, true);
  const auto [enters, goes_on] = turn();
  at_.probing = was_probing;
  state_ = entry;
  for (const ir::VariableId variable : lasting) {
    const Value& before = entry.bindings[variable.index()].value;
    const Value& after = next[variable.index()].value;
    if (flow_.of(variable) == Reach::Nothing) continue;
    if (before.term.empty() || after.term.empty() ||
        possible(enters && goes_on && (after.overflowed || !equal(before.term, after.term))))
      return false;
  }
  if (!enters.is_true() && !enters.is_false()) {
    always_enters = at_.probing = true;
    const Term would_go_on = turn().second;
    at_.probing = was_probing;
    state_ = entry;
    always_enters = repeats_last_read(op, poll, next, enters, would_go_on);
  }
  std::deque<FlagOperation>& operations = at_.thread_class->flag_operations;
  const size_t earlier = operations.size();
  // How many turns it took is not known, so only the terms say anything of its variables.
  const auto forget_data = [&] {
    ir::walk(kernel_, {loop}, [&](ir::StmtId, const ir::Stmt& stmt) {
      for (const ir::VariableId variable : ir::operands_of(stmt).defined)
        binding(variable).datum = nullptr;
    });
  };
  forget_data();
  const Term ends = !turn().second;
  forget_data();
  if (operations.size() > earlier) {
    operations.back().ends = assuming(operations.back().access->point->when, ends);
    operations.back().loop = kernel_[loop].location;
  }
  return true;
}

}  // namespace croq::verifier
