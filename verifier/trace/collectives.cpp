// Values that threads hand to one another without a race: through a shuffle, and through the shared
// memory of a block's reduction.
//
// Both rest on the threads meeting, and the second on the lack of races. Those proofs may in turn
// use these values: the first fault of an execution comes after exchanges that had none.

#include <algorithm>

#include "ir/query.h"
#include "ir/target.h"
#include "ir/walk.h"
#include "support/codes/fault.h"
#include "verifier/trace/tracer.h"

namespace croq::verifier {
namespace {

/// Each step of a reduction doubles its term. Beyond these sizes only its range is kept.
constexpr size_t kMaxShuffledNodes = 600;
constexpr size_t kMaxShuffledOperands = 64;

bool is_small(Term term) {
  size_t nodes = 0;
  size_t widest = 0;
  visit(term, [&](Term part) {
    ++nodes;
    widest = std::max(widest, part->operands.size());
  });
  return nodes <= kMaxShuffledNodes && widest <= kMaxShuffledOperands;
}

const ir::Barrier* written_block_barrier(const ir::Stmt& stmt) {
  const auto* barrier = std::get_if<ir::Barrier>(&stmt.op);
  const bool fits = barrier != nullptr && barrier->origin == ir::Origin::Written &&
                    barrier->participants.scope == ir::Scope::Block;
  return fits ? barrier : nullptr;
}

Range range_of_values(ir::Type type) { return ir::is_float(type) ? Range() : range_of(type); }

}  // namespace

bool has_whole_warps(const ThreadClass& thread_class) {
  const std::vector<int>& threads = thread_class.threads;
  const Wide most = thread_class.launch->threads->range.high;
  return std::ranges::all_of(threads, [&](int thread) {
    const int next = thread / ir::kWarpSize * ir::kWarpSize + (thread + 1) % ir::kWarpSize;
    const int first = thread / ir::kWarpSize * ir::kWarpSize;
    return std::ranges::binary_search(threads, next < most ? next : first);
  });
}

Term Tracer::unknown_of_thread(Term thread, Range range, Unknown kind) {
  const Term own = unknown(range, kind);
  std::vector<Term> arguments = context();
  arguments[launch_->blocks.size()] = thread;
  return own.is(Kind::Call) ? terms_.call(*own->function, std::move(arguments)) : own;
}

void Tracer::trace(const ir::Shuffle& op) {
  if (!at_.probing) meet(add_point(here()), {ir::Scope::Warp, terms_.truth(true)}, {});
  const bool is_needed = flow_.of(op.result) != Reach::Nothing;
  const ir::Type type = kernel_[op.result].type;
  const Term first = at_.thread / ir::kWarpSize * ir::kWarpSize;
  trace_.trusts_copies |= is_needed;
  if (op.op == ir::ShuffleOp::Ballot) {
    discard(op.value);
    return assign(
        op.result,
        exact(is_needed ? unknown_of_thread(first, range_of(type), Unknown::Defined) : Term()));
  }

  const Term lane = index(op.lane);
  require(Claim::Bounds, here(), within(lane, {0, ir::kWarpSize - 1}),
          "this shuffle reads a lane from 0 to 31", &codes::kIndexOutOfBounds);
  const Term source = first + lane % ir::kWarpSize;
  const Term threads = launch_->threads;
  if (!threads.is_literal() || threads->constant % ir::kWarpSize != 0)
    require(Claim::Initialised, here(), source < threads, "this shuffle reads a lane that exists");

  const bool has_source = has_whole_warps(*at_.thread_class);
  const Substitution in_source(at_.thread_class->thread, source);
  const ir::VariableId variable = kernel_[op.value].variable;
  // A variable need be set only in the lanes that are read.
  const Term own_unset = variable ? binding(variable).unset : Term();
  if (variable && has_source) binding(variable).unset = in_source(own_unset);
  const bool may_be_unset = variable && has_source && !own_unset.is_false();
  Value value = exact({});
  if (is_needed && !may_be_unset) {
    value = evaluate(op.value);
  } else {
    discard(op.value);
  }
  if (variable) binding(variable).unset = own_unset;
  const Datum* datum = shuffled(op, source);
  if (!is_needed) return assign(op.result, value, datum);
  if (may_be_unset) value = binding(variable).value;

  const bool is_known = has_source && !value.term.empty();
  if (is_known && is_small(value.term) && is_small(value.overflowed))
    return assign(op.result, {in_source(value.term), in_source(value.overflowed)}, datum);
  // The source may be of another class, which has other terms for the value and checks its own.
  if (flow_.of(op.result) == Reach::Index) {
    require(Claim::Overflow, here(), !value.overflowed, "what this shuffle moves fits in 32 bits");
  }
  const bool has_range = is_known && value.overflowed.is_false();
  const Range range = has_range ? value.term->range : range_of_values(type);
  assign(op.result, exact(unknown_of_thread(source, range, Unknown::Defined)), datum);
}

// Between two barriers of its readers, no write can be ordered after one of their reads and before
// another.
void Tracer::share_if_read_together(const ir::Region& region, size_t nth) {
  const auto* op = std::get_if<ir::Assign>(&kernel_[region[nth]].op);
  if (op == nullptr || !kernel_[op->variable].hidden || flow_.of(op->variable) == Reach::Nothing ||
      nth == 0 || nth + 1 == region.size()) {
    return;
  }
  const ir::Barrier* before = written_block_barrier(kernel_[region[nth - 1]]);
  const ir::Barrier* after = written_block_barrier(kernel_[region[nth + 1]]);
  const bool may_differ = ir::any_node(kernel_, op->value, [&](const ir::Expr& expr) {
    if (expr.op == ir::Op::Load) return kernel_.buffer_of(expr.view).storage != ir::Storage::Shared;
    if (expr.op != ir::Op::Variable) return expr.op == ir::Op::ThreadId;
    return kernel_[expr.variable].kind > ir::VariableKind::Parameter;
  });
  if (before == nullptr || after == nullptr || before->participants != after->participants ||
      may_differ || !binding(op->variable).value.overflowed.is_false()) {
    return;
  }
  trace_.trusts_copies = true;
  const Range range = range_of_values(kernel_[op->variable].type);
  binding(op->variable).value =
      exact(unknown_of_thread(terms_.literal(0), range, Unknown::Defined));
}

}  // namespace croq::verifier
