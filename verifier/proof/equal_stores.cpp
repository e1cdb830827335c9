// Two stores are equal if their executions agree on every cause that `variation.h` finds. The proof
// of a race may lean on that by induction: the reads that a value comes from are earlier than its
// store, so they were free of races.

#include "verifier/proof/equal_stores.h"

#include <algorithm>
#include <utility>

#include "ir/fragment_layout.h"
#include "verifier/proof/proofs.h"

namespace croq::verifier {
namespace {

using Mode = Access::Mode;

/// For a write that may come between two other accesses.
constexpr int kThirdGeneration = 3;

bool changes_memory(const Access& access) { return access.mode != Mode::Read; }

/// The `nth` level that the loop has around an execution; an `Apply` has two.
Term iteration_of(const Instance& at, ir::StmtId loop, size_t nth) {
  for (const Level& level : at.point->loops) {
    if (level.stmt == loop && nth-- == 0) return at(level.iteration);
  }
  return {};
}

/// Whether the participants must agree on a value to fill with, or on an amount of padding.
bool has_scalar_operand(const ir::Kernel& kernel, ir::StmtId id) {
  std::vector<ir::ExprId> operands;
  if (const auto* fill = std::get_if<ir::Fill>(&kernel[id].op)) operands = {fill->value};
  if (const auto* copy = std::get_if<ir::Copy>(&kernel[id].op)) {
    operands = copy->padding;
    operands.push_back(copy->fill);
  }
  return std::ranges::any_of(
      operands, [&](ir::ExprId value) { return value && kernel[value].op != ir::Op::Literal; });
}

Term index_of(const Instance& at, ir::VariableId variable) {
  const auto found = at.thread_class().indices.find(variable);
  return found != at.thread_class().indices.end() ? at(found->second) : Term();
}

}  // namespace

EqualStores::EqualStores(const ir::Kernel& kernel, const Trace& trace, Order& order,
                         const Oracle& oracle)
    : kernel_(kernel),
      trace_(trace),
      order_(order),
      oracle_(oracle),
      in_step_(std::ranges::all_of(order.channels(), [](const Channel& channel) {
        return channel.kind == Channel::Kind::Barrier && channel.attended_by_living;
      })) {}

Term EqualStores::agree(const Cause& cause, const Instance& a, const Instance& b) {
  Terms& terms = a.terms();
  const auto both = [&](Term x, Term y) {
    return x.empty() || y.empty() ? terms.truth(false) : equal(x, y);
  };
  switch (cause.kind) {
    case Cause::Kind::Index: return both(index_of(a, cause.variable), index_of(b, cause.variable));
    case Cause::Kind::Iteration:
      return both(iteration_of(a, cause.stmt, 0), iteration_of(b, cause.stmt, 0));
    case Cause::Kind::Column:
      return both(iteration_of(a, cause.stmt, 1), iteration_of(b, cause.stmt, 1));
    case Cause::Kind::Block: return same_block(a, b);
    case Cause::Kind::Thread: return equal(a.thread(), b.thread());
    case Cause::Kind::Lane:
      return equal(a.thread() % ir::kLanesPerRow, b.thread() % ir::kLanesPerRow);
    case Cause::Kind::Warp: return equal(a.thread() / ir::kWarpSize, b.thread() / ir::kWarpSize);
    case Cause::Kind::Warpgroup:
      return equal(a.thread() / ir::kWarpgroupSize, b.thread() / ir::kWarpgroupSize);
    case Cause::Kind::Read: {
      const auto known = steady_.find({cause.stmt, cause.buffer});
      if (!in_step_ && known == steady_.end()) wanted_.insert({cause.stmt, cause.buffer});
      return terms.truth(in_step_ || (known != steady_.end() && known->second));
    }
    case Cause::Kind::Unknown: break;
  }
  return terms.truth(false);
}

Term EqualStores::agree(std::map<ir::StmtId, Causes> Variation::* what, const Instance& a,
                        const Instance& b) {
  wants_variations_ = true;
  if (!variations_) return a.terms().truth(false);
  std::vector<Term> ways;
  for (const Variation& variation : *variations_) {
    std::vector<Term> parts;
    for (const Cause& cause : (variation.*what).at(a.point->stmt))
      parts.push_back(agree(cause, a, b));
    ways.push_back(all_of(a.terms(), parts));
  }
  return any_of(a.terms(), ways);
}

/// The same position of the tile. The interpreter excuses only equal inputs, so this does too.
Term EqualStores::one_value(const Access& first, const Instance& a, const Access& second,
                            const Instance& b) {
  if (!first.inputs || !second.inputs) return a.terms().truth(false);
  return pairwise_equal(a.terms(), a.names(*first.inputs), b.names(*second.inputs)) &&
         pairwise_equal(a.terms(), a.names(first.elements), b.names(second.elements)) &&
         agree(&Variation::written, a, b);
}

Term EqualStores::are_one_write(const Access& first, const Instance& a, const Access& second,
                                const Instance& b) {
  Terms& terms = a.terms();
  if (first.point->stmt != second.point->stmt || first.mode != Mode::Write ||
      second.mode != Mode::Write) {
    return terms.truth(false);
  }
  Term one_execution =
      same_iteration(a, b) && same_block(a, b) &&
      participates(trace_, first.participants, a, b.thread()) &&
      pairwise_equal(terms, a.names(first.place.coordinates), b.names(second.place.coordinates));
  if (is_private(kernel_[first.buffer])) return one_execution;
  if (first.participants.scope != ir::Scope::Thread && has_scalar_operand(kernel_, a.point->stmt))
    one_execution = one_execution && agree(&Variation::filled, a, b);
  return one_execution || one_value(first, a, second, b);
}

Term EqualStores::has_written_it(const Access& write, const Instance& w, const Access& read,
                                 const Instance& r, const Past& before_read) {
  std::vector<Term> ways;
  const bool applies = write.mode == Mode::Write && read.mode == Mode::Read && write.inputs &&
                       write.participants.scope == ir::Scope::Thread &&
                       !is_private(kernel_[write.buffer]);
  if (!applies) return w.terms().truth(false);
  for (const Access* access : r.thread_class().accesses_of(write.point->stmt)) {
    const Access& own = *access;
    if (own.mode != Mode::Write) continue;
    Term aligned;
    Instance same = counterpart(w, *own.point, r.thread(), aligned);
    const std::vector<Term> blocks = r.blocks();
    for (size_t nth = 0; nth < blocks.size(); ++nth) {
      same.names.bind(order_.launch().blocks[nth], blocks[nth]);
    }
    for (size_t nth = 0; nth < own.elements.size(); ++nth) {
      same.names.bind(own.elements[nth], w(write.elements[nth]));
    }
    const Term wrote = aligned && same.happens() && same(own.guard) &&
                       one_value(write, w, own, same) && same_element(write, w, own, same) &&
                       order_.precedes(own, same, before_read);
    if (!wrote.is_false())
      ways.push_back(in_step_ ? wrote : wrote && !is_overwritten(own, same, read, r));
  }
  return any_of(w.terms(), ways);
}

/// That another write may come after the store and before the read. Its symbols are free, so the
/// solver may pick any write that keeps the race open.
Term EqualStores::is_overwritten(const Access& own, const Instance& stored, const Access& read,
                                 const Instance& r) {
  std::vector<Term> ways;
  for (const Access* other : accesses_to(own.buffer)) {
    if (!changes_memory(*other)) continue;
    const Instance o = another(*other, scope_of(own.buffer), kThirdGeneration);
    ways.push_back(o(other->guard) && same_element(own, stored, *other, o) &&
                   !are_one_write(own, stored, *other, o) &&
                   !order_.precedes(*other, o, order_.past_of(start_of(own.issue, stored), 1)) &&
                   !order_.precedes(read, r, order_.past_of(start_of(other->issue, o), 1)));
  }
  return any_of(r.terms(), ways);
}

/// Whether no write can follow the first read and precede the second, in the same iterations.
bool EqualStores::is_steady(const Access& first, const Access& second) {
  const ir::Scope scope = scope_of(first.buffer);
  const Instance a{first.point};
  const Instance b = another(second, scope);
  Term both = first.guard && b(second.guard) && same_element(first, a, second, b);
  for (size_t nth = 0; nth < a.point->loops.size(); ++nth) {
    const Level& level = a.point->loops[nth];
    if (!std::holds_alternative<ir::Apply>(kernel_[level.stmt].op))
      both = both && equal(level.iteration, b(b.point->loops[nth].iteration));
  }
  return both.is_false() ||
         std::ranges::all_of(accesses_to(first.buffer), [&](const Access* write) {
           if (!changes_memory(*write)) return true;
           const Instance w = another(*write, scope, kThirdGeneration);
           const auto between = [&](int hops) {
             const Past before_a = order_.past_of(start_of(first.issue, a), hops);
             const Past before_w = order_.past_of(start_of(write->issue, w), hops, 1);
             return all_of(a.terms(),
                           {both, w(write->guard), same_element(first, a, *write, w),
                            before_a.given, before_w.given, !order_.precedes(*write, w, before_a),
                            !order_.precedes(second, b, before_w)});
           };
           return order_.attempt(oracle_, Claim::RaceFree, between).empty();
         });
}

bool EqualStores::grant_wants() {
  if (wants_variations_ && !variations_) {
    const ir::Launch& launch = *order_.launch().op;
    variations_ = {variation_in(kernel_, launch, Collectives::ByExecution),
                   variation_in(kernel_, launch, Collectives::ByOperands)};
    return true;
  }
  bool proved = false;
  for (const Read& read : std::exchange(wanted_, {})) {
    std::vector<const Access*> reads = accesses_to(read.second);
    std::erase_if(reads, [&](const Access* access) {
      return access->point->stmt != read.first || access->mode != Mode::Read;
    });
    steady_[read] = std::ranges::all_of(reads, [&](const Access* first) {
      return std::ranges::all_of(reads,
                                 [&](const Access* second) { return is_steady(*first, *second); });
    });
    proved = proved || steady_[read];
  }
  return proved;
}

std::vector<const Access*> EqualStores::accesses_to(ir::BufferId buffer) const {
  std::vector<const Access*> found;
  for (const auto& thread_class : order_.launch().thread_classes) {
    for (const Access& access : thread_class->accesses) {
      if (access.buffer == buffer) found.push_back(&access);
    }
  }
  return found;
}

ir::Scope EqualStores::scope_of(ir::BufferId buffer) const {
  return kernel_[buffer].storage == ir::Storage::Global ? ir::Scope::Grid : ir::Scope::Block;
}

}  // namespace croq::verifier
