// Atomics and fences, the first values of flags, and tickets that number the blocks.
#include <algorithm>

#include "ir/analysis/regions.h"
#include "ir/query.h"
#include "ir/walk.h"
#include "verifier/trace/tracer.h"

namespace croq::verifier {
namespace {

using ir::AtomicOp;

bool changes_nothing(const FlagOperation& operation) {
  const AtomicOp op = operation.op;
  if (operation.operand.empty()) return op == AtomicOp::Load;
  if (op == AtomicOp::CompareAndSwap) return operation.operand == operation.expected;
  return operation.operand.is_literal(0) &&
         (op == AtomicOp::Add || op == AtomicOp::Sub || op == AtomicOp::Or || op == AtomicOp::Xor);
}

FlagOperation normalised(FlagOperation operation) {
  if (changes_nothing(operation)) operation.op = AtomicOp::Load;
  if (operation.op == AtomicOp::Sub && !operation.operand.empty()) {
    operation.op = AtomicOp::Add;
    operation.operand = -operation.operand;
  }
  return operation;
}

/// The condition, if the value is a choice between zero and something else.
Term chooses_zero(Term value) {
  if (!value.is(Kind::Choice)) return {};
  if (value[1].is_literal(0)) return value[0];
  return value[2].is_literal(0) ? !value[0] : Term();
}

bool asks_for_block_index(const ir::Kernel& kernel, const ir::Launch& launch) {
  return ir::contains_if(kernel, launch.body, [&](const ir::Stmt& stmt) {
    bool found = ir::effects_of(stmt).is_opaque;
    ir::walk_exprs(kernel, stmt, [&](ir::ExprId, const ir::Expr& expr) {
      found = found || (expr.op == ir::Op::Variable &&
                        std::ranges::count(launch.grid, expr.variable, &ir::GridAxis::index) > 0);
    });
    return found;
  });
}

/// The first atomic whose result is an index, and which alone writes its buffer.
ir::StmtId find_ticket(const ir::Kernel& kernel, const Flow& flow, const LaunchTrace& launch) {
  const ir::Launch& op = *launch.op;
  if (op.grid.size() != 1 || op.cluster_size != 1 || asks_for_block_index(kernel, op)) return {};
  for (const ir::StmtId id : launch.flag_use.acted_on) {
    const auto& atomic = std::get<ir::Atomic>(kernel[id].op);
    const ir::BufferId counter = kernel[atomic.view].buffer;
    const auto also_writes = [&](const ir::Stmt& stmt) {
      return &stmt != &kernel[id] && ir::buffers_of(kernel, stmt).writes.contains(counter);
    };
    if (flow.of(atomic.result) == Reach::Index && launch.initial_values.contains(counter) &&
        !ir::contains_if(kernel, op.body, also_writes)) {
      return id;
    }
  }
  return {};
}

bool fills_buffer(const Access& write) {
  Terms& terms = write.guard.terms();
  std::vector<Term> extents;
  extents.reserve(write.elements.size());
  for (const Term element : write.elements) extents.push_back(element->limit);
  return !write.value.empty() && write.place.frame == ir::Frame::Direct &&
         product(terms, extents) == product(terms, write.place.sizes);
}

}  // namespace

void Tracer::prepare_flags(LaunchTrace& launch) {
  launch.flag_use = flag_uses_.at(launch.op);
  for (const ir::BufferId flag : launch.flag_use.flags) {
    if (kernel_[flag].storage != ir::Storage::Global || ir::is_float(kernel_[flag].type)) continue;
    if (const Term value = initial_value(launch, flag); !value.empty())
      launch.initial_values[flag] = value;
  }
  possible_ticket_ = find_ticket(kernel_, flow_, launch);
}

// As when an earlier launch clears the flags. That it misses none is left to the proof of `uninit`.
Term Tracer::only_value(const LaunchTrace& launch, ir::BufferId flag) {
  const Point& start = *launch.point;
  const bool launch_waits = launch.flag_use.has_fences || !launch.flag_use.polling_loops.empty();
  if (!start.loops.empty() || !launch_waits ||
      std::ranges::count(kernel_.parameters, flag, &ir::Parameter::buffer) > 0)
    return {};
  Term value;
  for (const ThreadClass* thread_class : trace_.thread_classes()) {
    for (const Access& access : thread_class->accesses) {
      if (access.buffer != flag || access.mode == Access::Mode::Read) continue;
      if (access.value.empty() || !access.value.is_literal() ||
          (!value.empty() && value != access.value))
        return {};
      value = access.value;
    }
  }
  trace_.trusts_copies = true;
  return value;
}

Term Tracer::initial_value(const LaunchTrace& launch, ir::BufferId flag) {
  const Access* last = nullptr;
  for (const ThreadClass* thread_class : trace_.thread_classes()) {
    for (const Access& access : thread_class->accesses) {
      if (access.buffer == flag && access.mode != Access::Mode::Read &&
          (last == nullptr || access.point->order > last->point->order))
        last = &access;
    }
  }
  const Point& start = *launch.point;
  if (last != nullptr) {
    const Point& point = *last->point;
    const auto same_level = [](const Level& a, const Level& b) {
      return a.stmt == b.stmt && a.iteration == b.iteration;
    };
    const bool is_fresh = point.thread_class == &trace_.host && fills_buffer(*last) &&
                          std::ranges::equal(point.loops, start.loops, same_level) &&
                          !possible(!point.guard);
    return is_fresh ? last->value : only_value(launch, flag);
  }
  // The launch itself, or a later one, may have left anything there.
  if (!start.loops.empty() || setting_.contract.unset.contains(flag)) return {};
  if (const auto given = setting_.data_ranges.find(flag); given != setting_.data_ranges.end()) {
    const auto& [least, limit] = given->second;
    return limit.is_literal(least + 1) ? terms_.literal(least) : Term();
  }
  const auto stated = setting_.contract.inputs.find(flag);
  if (stated == setting_.contract.inputs.end()) return {};
  const ContractFacts::Input& input = stated->second;
  if (!input.least.empty() && input.least == input.most) return input.least;
  std::vector<Term> coordinates;
  coordinates.reserve(kernel_[flag].shape.size());
  for (size_t axis = 0; axis < kernel_[flag].shape.size(); ++axis)
    coordinates.push_back(terms_.parameter(axis));
  return terms_.call(*input.contents, std::move(coordinates));
}

void Tracer::trace(const ir::Atomic& op) {
  const Tile tile = tile_of(op.view);
  const ir::BufferId buffer = tile.view->buffer;
  const std::vector<Term> at = indices(op.indices);
  const bool is_flag = launch_ != nullptr && launch_->flag_use.flags.contains(buffer);
  FlagOperation operation{.op = op.op, .operand = store_value(buffer, op.value)};
  if (is_flag && op.expected && evaluate(op.expected).overflowed.is_false())
    operation.expected = evaluate(op.expected).term;
  discard(op.expected);
  if (op.result && !ir::is_float(kernel_[op.result].type))
    operation.result = unknown(range_of(kernel_[op.result].type), Unknown::Defined);
  if (is_flag && op.op == AtomicOp::Add && launch_->hands_out_slots(buffer) &&
      launch_->flag_use.acted_on.contains(stmt_)) {
    std::vector<Term> symbols = context();
    std::erase_if(symbols, [](Term argument) { return !argument.is(Kind::Symbol); });
    operation.slots = &terms_.function("slot", range_of(kernel_[buffer].type));
    operation.result = terms_.call(*operation.slots, std::move(symbols));
  }
  Term result = operation.result;
  const auto record = [&](FlagOperation done) {
    touch_element(tile, at,
                  {.mode = Access::Mode::Atomic, .datum = op.value ? datum_of(op.value) : nullptr},
                  here());
    if (!is_flag || at_.probing) return;
    done.access = &at_.thread_class->accesses.back();
    if (const Term number = ticket_number(*done.access, done); !number.empty())
      result = done.result = number;
    // The interpreter follows no order through a result that decides nothing.
    if (!launch_->flag_use.acted_on.contains(stmt_)) done.result = {};
    at_.thread_class->flag_operations.push_back(normalised(done));
  };
  // One statement often sets a flag in most blocks, and resets it in the last.
  const Term resets = is_flag && !op.result && op.op != AtomicOp::Add && !operation.operand.empty()
                          ? chooses_zero(operation.operand)
                          : Term();
  if (resets.empty()) {
    record(operation);
  } else {
    under(resets, [&] {
      record({.op = op.op, .operand = terms_.literal(0), .expected = operation.expected});
    });
    operation.operand = assuming(!resets, operation.operand);
    under(!resets, [&] { record(operation); });
  }
  if (op.result) assign(op.result, exact(result));
}

void Tracer::trace(const ir::Fence& op) {
  if (at_.probing || launch_ == nullptr || launch_->flag_use.signals.empty()) return;
  at_.thread_class->fences.push_back({&add_point(here()), op.scope});
}

Term Tracer::ticket_number(const Access& access, const FlagOperation& operation) {
  if (stmt_ != possible_ticket_ || operation.op != AtomicOp::Add || operation.operand.empty() ||
      !operation.operand.is_literal(1) || !access.place.flat.depends_only_on_shape() ||
      !launch_->initial_values.at(access.buffer).is_literal(0) ||
      at_.loops.size() != launch_->point->loops.size()) {
    return {};
  }
  const Point& point = *access.point;
  const std::vector<int> threads = threads_at(point);
  if (threads.size() != 1 || threads[0] >= launch_->threads->range.low ||
      !Substitution(at_.thread_class->thread, terms_.literal(threads[0]))(point.when).is_true()) {
    return {};
  }
  launch_->ticket = stmt_;
  return launch_->indices[0];
}

void Tracer::check_ticket(const LaunchTrace& launch) {
  if (!launch.ticket) return;
  size_t takers = 0;
  for (const auto& thread_class : launch.thread_classes) {
    for (const Access* access : thread_class->accesses_of(launch.ticket)) {
      if (access->mode == Access::Mode::Atomic) takers += threads_at(*access->point).size();
    }
  }
  if (takers != 1) add_gap(Property::Bounds, "tickets that several threads of a block take");
}

void Tracer::distrust_flags() {
  for (LaunchTrace& launch : trace_.launches) {
    launch.initial_values.clear();
    if (!launch.ticket) continue;
    trace_.host.gaps.push_back(
        {Property::Bounds, kernel_[launch.ticket].location, "tickets while other work may run"});
  }
}

}  // namespace croq::verifier
