#include "verifier/value/schedule.h"

#include "ir/walk.h"
#include "verifier/proof/proofs.h"
#include "verifier/proof/sites.h"

namespace croq::verifier {
namespace {

/// Apart from the generations of the other proofs.
constexpr int kFirstGeneration = 2'000'000;

bool is_multicast(const Access& access) {
  return access.issue != nullptr && access.issue->op == Sync::Op::Load && access.issue->cluster;
}

/// That `a` is in an earlier iteration of the first loops, or in the same with `tie`.
Term by_iterations(const Instance& a, const Instance& b, size_t loops, Term tie) {
  for (size_t nth = loops; nth-- > 0;) {
    const Term first = a(a.point->loops[nth].iteration);
    const Term second = b(b.point->loops[nth].iteration);
    tie = first < second || (equal(first, second) && tie);
  }
  return tie;
}

}  // namespace

Schedule::Schedule(const ir::Kernel& kernel, const Trace& trace, const std::vector<Order*>& orders)
    : kernel_(kernel), trace_(trace), positions_(kernel.stmts.size()) {
  for (Order* order : orders) orders_[&order->launch()] = order;
  size_t position = 0;
  ir::walk(kernel, kernel.body,
           [&](ir::StmtId id, const ir::Stmt&) { positions_[id.index()] = position++; });
}

/// The caller's reads belong to no statement.
size_t Schedule::position_of(ir::StmtId stmt) const {
  return stmt ? positions_[stmt.index()] : SIZE_MAX;
}

Term Schedule::in_text_order(const Execution& a, const Execution& b) const {
  const auto place = [&](const Access& access) {
    return std::pair(position_of(access.point->stmt), access.mode != Access::Mode::Read);
  };
  return by_iterations(a.at, b.at, common_loops(*a.at.point, *b.at.point),
                       a.at.terms().truth(place(*a.access) < place(*b.access)));
}

bool Schedule::follows_text(const Access& a, const Access& b) const {
  return is_private(kernel_[a.buffer]) || order_of(a) == nullptr || order_of(a) != order_of(b);
}

Term Schedule::in_one_launch(const Execution& a, const Execution& b) const {
  Term same = a.at.terms().truth(order_of(*a.access) == order_of(*b.access));
  for (size_t nth = 0; !same.is_false() && nth < host_depth(*a.at.point); ++nth) {
    same = same &&
           equal(a.at(a.at.point->loops[nth].iteration), b.at(b.at.point->loops[nth].iteration));
  }
  return same;
}

Order* Schedule::order_of(const Access& access) const {
  const LaunchTrace* launch = access.point->thread_class->launch;
  return launch != nullptr ? orders_.at(launch) : nullptr;
}

Term Schedule::formula_of(const Violation& violation, int hops) const {
  Query query(*this, hops);
  const Term formula = violation(query);
  return formula && query.given;
}

Term Schedule::attempt(const Oracle& oracle, const Access& access,
                       const Violation& violation) const {
  const auto with_chains = [&](int hops) { return formula_of(violation, hops); };
  Order* order = is_private(kernel_[access.buffer]) ? nullptr : order_of(access);
  if (order != nullptr) return order->attempt(oracle, Claim::Value, with_chains);
  const Term open = with_chains(1);
  return oracle.refutes(open, name_of(Claim::Value)) ? Term() : open;
}

bool Schedule::refutes_quickly(const Oracle& oracle, const Access& access,
                               const Violation& violation) const {
  const auto with_chains = [&](int hops) { return formula_of(violation, hops); };
  Order* order = is_private(kernel_[access.buffer]) ? nullptr : order_of(access);
  return order != nullptr ? order->refutes_quickly(oracle, Claim::Value, with_chains)
                          : oracle.refutes(with_chains(1), name_of(Claim::Value));
}

Schedule::Query::Query(const Schedule& schedule, int hops)
    : given(schedule.trace_.member.terms().truth(true)),
      schedule_(schedule),
      hops_(hops),
      generation_(kFirstGeneration) {}

std::vector<std::pair<Term, Execution>> Schedule::Query::sharers_of(const Execution& one) {
  Terms& terms = one.at.terms();
  const Access& access = *one.access;
  if (access.participants.scope == ir::Scope::Thread) return {{terms.truth(true), one}};
  std::vector<std::pair<Term, Execution>> sharers;
  for (const auto& thread_class : one.at.thread_class().launch->thread_classes) {
    const Term thread = thread_class->threads.size() == 1
                            ? terms.literal(thread_class->threads[0])
                            : terms.twin(thread_class->thread, generation_++);
    const Term takes_part = Substitution(thread_class->thread, thread)(thread_class->domain) &&
                            participates(schedule_.trace_, access.participants, one.at, thread);
    for (const Access* peer : thread_class->accesses_of(access.point->stmt)) {
      if (peer->mode != access.mode || peer->buffer != access.buffer) continue;
      Term aligned;
      Instance same = counterpart(one.at, *peer->point, thread, aligned);
      const Term applies = takes_part && aligned && same.names.in_range(terms);
      if (!applies.is_false()) sharers.push_back({applies, {peer, std::move(same)}});
    }
  }
  return sharers;
}

Term Schedule::Query::for_all(const std::vector<std::pair<Term, Execution>>& firsts,
                              const std::vector<std::pair<Term, Execution>>& seconds) {
  std::vector<Term> parts;
  for (const auto& [first_is, first] : firsts) {
    for (const auto& [second_is, second] : seconds)
      parts.push_back(!first_is || !second_is || between_threads(first, second));
  }
  return all_of(given.terms(), parts);
}

Term Schedule::Query::precedes(const Execution& a, const Execution& b) {
  if (schedule_.follows_text(*a.access, *b.access)) return schedule_.in_text_order(a, b);
  const auto firsts = sharers_of(a);
  return for_all(firsts, sharers_of(b));
}

Term Schedule::Query::precedes_any(const Execution& a, const Execution& any) {
  if (schedule_.follows_text(*a.access, *any.access)) return schedule_.in_text_order(a, any);
  return for_all(sharers_of(a), {{given.terms().truth(true), any}});
}

Term Schedule::Query::any_precedes(const Execution& any, const Execution& b) {
  if (schedule_.follows_text(*any.access, *b.access)) return schedule_.in_text_order(any, b);
  return for_all({{given.terms().truth(true), any}}, sharers_of(b));
}

// A multicast may land as soon as the first block issues it, but is not over before each has.
Term Schedule::Query::between_threads(const Execution& a, const Execution& b) {
  Order& order = *schedule_.order_of(*a.access);
  const Instance later = is_multicast(*a.access) ? start_of(b.access->issue, b.at) : b.at;
  const Past past = order.past_of(later, hops_, generation_++);
  if (hops_ > 1) given = given && (!later.happens() || past.given);
  Term first = order.precedes(start_of(a.access->issue, a.at), past);
  if (!first.is_true()) {
    const bool is_own_block = later.names.values() == b.at.names.values();
    const Past own = is_own_block ? past : order.past_of(b.at, hops_, generation_++);
    if (hops_ > 1 && !is_own_block) given = given && (!b.at.happens() || own.given);
    first = first || order.precedes(*a.access, a.at, own);
  }
  // A statement reads an element before it overwrites it.
  if (a.at.point == b.at.point && a.access->mode == Access::Mode::Read)
    first = first || same_execution(a.at, b.at);
  return by_iterations(a.at, b.at, host_depth(*a.at.point), first);
}

}  // namespace croq::verifier
