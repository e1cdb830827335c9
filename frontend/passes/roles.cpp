#include <algorithm>

#include "frontend/lower/scalar/scalars.h"
#include "frontend/passes/passes.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/regions.h"
#include "ir/walk.h"

/// A producer is commonly a whole warpgroup of which one thread issues loads. The other threads
/// only wait, and since nothing waits for them the ring could lap them. Their waits have no effect,
/// so such a role is run by the issuer alone.
namespace croq::frontend {
namespace {

struct Activity {
  ThreadSet acting;
  ThreadSet waiting;
  std::set<ir::VariableId> assigned;
  std::set<ir::VariableId> read;
};

/// Notes who does what in a region, but for one statement.
void survey(Context& cx, const ir::Region& region, const ThreadSet& threads, ir::StmtId skipped,
            const ThreadSet& readers, Activity& activity) {
  if (threads.none()) return;
  for (const ir::StmtId id : region) {
    if (id == skipped) continue;
    const ir::Stmt& stmt = cx.kernel[id];
    if ((threads & readers).any()) {
      ir::walk_exprs(cx.kernel, stmt, [&](ir::ExprId, const ir::Expr& expr) {
        if (expr.op == ir::Op::Variable) activity.read.insert(expr.variable);
      });
    }
    const auto inside = [&](const ir::Region& inner, const ThreadSet& some) {
      survey(cx, inner, threads & some, skipped, readers, activity);
    };
    if (const auto* branch = std::get_if<ir::If>(&stmt.op)) {
      inside(branch->then_body, cx.know.threads_where(branch->condition));
      inside(branch->else_body, cx.know.thread_values().may_fail(branch->condition));
    } else if (const auto* role = std::get_if<ir::Role>(&stmt.op)) {
      inside(role->body, cx.know.threads_where(role->condition));
    } else if (const auto* assign = std::get_if<ir::Assign>(&stmt.op)) {
      activity.assigned.insert(assign->variable);
    } else if (ir::is_one_of<ir::WaitEvent, ir::WaitFuture>(stmt)) {
      activity.waiting |= threads;
    } else {
      if (!ir::is_one_of<ir::For, ir::While, ir::Break, ir::Continue, ir::Assert>(stmt))
        activity.acting |= threads;
      for (const ir::Region* inner : ir::operands_of(stmt).regions) inside(*inner, threads);
    }
  }
}

/// Whether a `break` or `continue` in the region leaves a loop around it.
bool jumps_out(const Context& cx, const ir::Region& region) {
  return std::ranges::any_of(region, [&](ir::StmtId id) {
    const ir::Stmt& stmt = cx.kernel[id];
    const ir::Effects effects = ir::effects_of(stmt);
    if (effects.ends_iteration()) return true;
    return !effects.loops && std::ranges::any_of(ir::operands_of(stmt).regions, [&](auto* inner) {
      return jumps_out(cx, *inner);
    });
  });
}

/// Whether any of these threads touches memory outside a role.
bool touch_memory_elsewhere(const Context& cx, const FinishedLaunch& finished, ir::StmtId role,
                            const ThreadSet& threads) {
  std::set<ir::StmtId> own;
  ir::walk(cx.kernel, {role}, [&](ir::StmtId id, const ir::Stmt&) { own.insert(id); });
  bool found = false;
  ir::walk(cx.kernel, finished.launch.body, [&](ir::StmtId id, const ir::Stmt& stmt) {
    if (found || own.contains(id) || !finished.dependences.knows(id) ||
        (finished.dependences.threads_at(id) & threads).none())
      return;
    const bool signals = ir::effects_of(stmt).arrives && !ir::is_one_of<ir::Barrier>(stmt);
    found = signals || !ir::buffers_of(cx.kernel, stmt).empty();
  });
  return found;
}

void narrow(Context& cx, FinishedLaunch& finished, ir::StmtId id) {
  ir::Role role = std::get<ir::Role>(cx.kernel[id].op);
  const Location location = cx.kernel[id].location;
  const ThreadSet threads = finished.threads & cx.know.threads_where(role.participants.mask);
  // A request for registers is made by the whole warpgroup, ahead of the rest.
  const auto last_request = std::find_if(
      role.body.rbegin(), role.body.rend(),
      [&](ir::StmtId inner) { return ir::is_one_of<ir::SetRegisters>(cx.kernel[inner]); });
  const ir::Region rest(last_request.base(), role.body.end());
  Activity inside;
  survey(cx, rest, threads, {}, {}, inside);
  const ThreadSet idle = threads & ~inside.acting;
  if (inside.acting.count() != 1 || (inside.waiting & idle).none() || jumps_out(cx, rest)) return;
  Activity outside;
  survey(cx, finished.launch.body, finished.threads, id, idle, outside);
  if (std::ranges::any_of(inside.assigned,
                          [&](auto variable) { return outside.read.contains(variable); }))
    return;
  // The others learn at a barrier what their waits would have told them.
  const bool rejoins = touch_memory_elsewhere(cx, finished, id, idle);
  if (rejoins &&
      (role.body.empty() || finished.dependences.reach(role.body.front()) < ir::Scope::Block))
    return;
  const ExprId issuer =
      arithmetic(cx, ir::Op::Equal, cx.build.thread_id(), lowest_thread(inside.acting));
  role.body.resize(role.body.size() - rest.size());
  role.body.push_back(cx.kernel.stmts.add({ir::If{issuer, rest}, location}));
  if (rejoins)
    role.body.push_back(
        cx.kernel.stmts.add({ir::Barrier{role.participants, ir::Origin::Added}, location}));
  cx.kernel.stmts[id].op = std::move(role);
}

}  // namespace

void narrow_roles(Context& cx, FinishedLaunch& finished) {
  std::vector<ir::StmtId> roles;
  ir::walk(cx.kernel, finished.launch.body, [&](ir::StmtId id, const ir::Stmt& stmt) {
    const auto* role = std::get_if<ir::Role>(&stmt.op);
    if (role != nullptr && role->async) roles.push_back(id);
  });
  for (const ir::StmtId id : roles) narrow(cx, finished, id);
}

}  // namespace croq::frontend
