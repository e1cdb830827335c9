#include <fmt/core.h>

#include <utility>

#include "ir/analysis/effects.h"
#include "ir/analysis/regions.h"
#include "ir/fragment_layout.h"
#include "ir/walk.h"
#include "support/codes/fault.h"
#include "verifier/trace/tracer.h"

namespace croq::verifier {
namespace {

bool synchronises(const ir::Kernel& kernel, const ir::Region& region) {
  return ir::contains_if(kernel, region, [](const ir::Stmt& stmt) {
    return ir::effects_of(stmt).synchronises() && !ir::is_one_of<ir::Shuffle>(stmt);
  });
}

/// The formula without the conjuncts of `known`.
Term beyond(Term known, Term formula) {
  std::vector<Term> parts = conjuncts_of(formula);
  for (const Term part : conjuncts_of(known)) std::erase(parts, part);
  return all_of(formula.terms(), parts);
}

}  // namespace

void Tracer::trace(const ir::Region& region) {
  const ir::StmtId outer = stmt_;
  for (const ir::StmtId& id : region) {
    if (state_.running.is_false() || state_.alive.is_false()) break;
    stmt_ = id;
    values_.clear();
    std::visit([&](const auto& op) { trace(op); }, kernel_[id].op);
    share_if_read_together(region, &id - region.data());
  }
  stmt_ = outer;
  values_.clear();
}

void Tracer::trace(const ir::Assign& op) {
  const ir::Variable& variable = kernel_[op.variable];
  if (flow_.of(op.variable) == Reach::Nothing && variable.kind != ir::VariableKind::ThreadIndex) {
    discard(op.value);
    assign(op.variable, exact({}), datum_of(op.value));
  } else {
    const Value value = evaluate(op.value);
    assign(op.variable, value, datum_of(op.value));
  }
  if (variable.kind == ir::VariableKind::ThreadIndex && !at_.probing)
    at_.thread_class->indices[op.variable] = binding(op.variable).value.term;
}

void Tracer::branch(ir::ExprId test, const ir::Region& then_body, const ir::Region& else_body) {
  Term taken = condition(test);
  if (taken.mentions(at_.thread_class->thread)) {
    taken = settle(taken, synchronises(kernel_, then_body) || synchronises(kernel_, else_body));
  }
  if (taken.is_true() || taken.is_false()) {
    trace(taken.is_true() ? then_body : else_body);
    return;
  }
  note_branches(taken);
  const ThreadState before = state_;
  under(taken, [&] { trace(then_body); });
  const ThreadState after_then = std::exchange(state_, before);
  under(!taken, [&] { trace(else_body); });

  const auto left = [](const ThreadState& state) {
    return state.running.is_false() || state.alive.is_false();
  };
  if (left(state_)) {
    state_.bindings = after_then.bindings;
  } else if (!left(after_then)) {
    merge(taken, after_then.bindings, state_.bindings);
  }
  const auto join = [&](Term old, Term if_true, Term if_false) {
    return old && choose(taken, beyond(old, if_true), beyond(old, if_false));
  };
  state_.running = join(before.running, after_then.running, state_.running);
  state_.alive = join(before.alive, after_then.alive, state_.alive);
}

void Tracer::trace(const ir::If& op) { branch(op.condition, op.then_body, op.else_body); }

void Tracer::trace(const ir::Role& op) {
  const Term outer = at_.role;
  at_.role = participants_of(op.participants).mask;
  branch(op.condition, op.body, {});
  at_.role = outer;
}

void Tracer::trace(const ir::For& op) {
  const Term begin = index(op.begin);
  const Term end = index(op.end);
  Term trips = max((end - begin + (op.step - 1)) / op.step, 0);
  if (trips.mentions(at_.thread_class->thread)) trips = settle(trips, /*may_split=*/false);
  const auto body = [&](Term iteration) {
    assign(op.index, exact(begin + iteration * op.step));
    trace(op.body);
  };
  trace_loop({trips, body, end});
}

void Tracer::trace(const ir::While& op) {
  if (trace_as_wait(op)) return;
  const auto body = [&](Term) {
    values_.clear();
    const Term goes_on = condition(op.condition);
    note_branches(goes_on);
    const Term before = state_.running;
    under(!goes_on, [&] { jump(breaks_); });
    state_.running = before && goes_on;
    trace(op.body);
  };
  trace_loop({.body = body});
}

void Tracer::jump(std::vector<Jump>& jumps) {
  jumps.push_back({when(), state_.bindings});
  state_.running = terms_.truth(false);
}

void Tracer::trace(const ir::Break&) { jump(breaks_); }
void Tracer::trace(const ir::Continue&) { jump(continues_); }

void Tracer::trace(const ir::Exit&) { state_.alive = terms_.truth(false); }

void Tracer::trace(const ir::Apply& op) {
  const auto forget = [&](const ir::Region& region, const Bindings& before) {
    ir::walk(kernel_, region, [&](ir::StmtId, const ir::Stmt& stmt) {
      for (const ir::VariableId variable : ir::operands_of(stmt).defined) {
        binding(variable) = garbage(variable, before[variable.index()].unset);
      }
    });
  };
  const auto enter = [&](ir::VariableId variable, int extent) {
    const Term trips = terms_.literal(extent);
    const Term at = terms_.symbol(kernel_[variable].name, Sort::Iteration, {0, extent - 1}, trips);
    at_.loops.push_back({stmt_, at, trips});
    assign(variable, exact(at));
    return at;
  };
  const Position outer = at_;
  const Bindings before = state_.bindings;
  if (op.owner > ir::Scope::Warpgroup) add_gap(Property::Bounds, "a fragment of a whole block");
  const int warps = ir::unit_size(op.owner, ir::kWarpSize) / ir::kWarpSize;
  if (op.owner != ir::Scope::Thread && !at_.probing) {
    meet(add_point(here()), {op.owner, terms_.truth(true)}, {});
  }

  forget(op.row_body, before);
  forget(op.element_body, before);
  const Term row = enter(op.row, op.rows);
  at_.owned = equal(at_.thread / ir::kWarpSize % warps, row / 16 % warps) &&
              equal(at_.thread / ir::kLanesPerRow % 8, row % 8);
  trace(op.row_body);
  if (op.columns > 0) {
    forget(op.element_body, Bindings(state_.bindings));
    const Term column = enter(op.column, op.columns);
    at_.owns_column = equal(at_.thread % ir::kLanesPerRow, column / 2 % ir::kLanesPerRow);
    at_.owned = at_.owned && at_.owns_column;
  }
  trace(op.element_body);
  at_ = outer;
  forget(op.row_body, before);
  forget(op.element_body, before);
}

void Tracer::trace(const ir::Assert& op) {
  if (at_.probing || (setting_.host_only && !op.precondition)) return;
  // The choice of a `select` or of a list's item is an index.
  if (op.code == &codes::kIndexOutOfBounds) index(op.values.front());
  if (op.precondition) {
    auto bounded_values = std::exchange(values_, {});
    at_.unbounded = true;
    trace_.preconditions.emplace_back(!guard() || condition(op.condition), here());
    at_.unbounded = false;
    values_ = std::move(bounded_values);
    return;
  }
  const Term holds = condition(op.condition);
  // The host's assert on an input has become a `requires`.
  if (ir::contract_of(kernel_).lifted_asserts.contains(stmt_)) return;
  require(Claim::Rule, here(), holds, fmt::format("this passes the check for `{}`", op.code->name),
          op.code);
}

void Tracer::trace(const ir::Print& op) {
  for (const ir::PrintPiece& piece : op.pieces) discard(piece.value);
}

void Tracer::trace(const ir::Call& op) {
  if (op.kind == ir::Call::Kind::BeyondSummary) {
    if (!at_.probing && possible(terms_.truth(true))) add_gap(Property::Bounds, op.note);
  } else if (op.kind == ir::Call::Kind::Function) {
    add_gap(Property::Bounds, fmt::format("the C++ of `{}`", op.callee));
  }
  for (const ir::CallArgument& argument : op.arguments) discard(argument.value);
  if (!op.result) return;
  const ir::Type type = kernel_[op.result].type;
  assign(op.result, exact(ir::is_float(type) ? Term() : unknown(range_of(type), Unknown::Defined)));
}

void Tracer::trace(const ir::Unsupported& op) {
  add_gap(Property::Bounds, op.what);
  add_gap(Property::Divisibility, op.what);
}

}  // namespace croq::verifier
