#include "verifier/value/schedule.h"

#include "ir/walk.h"
#include "verifier/logic/equations.h"
#include "verifier/proof/proofs.h"
#include "verifier/proof/sites.h"

namespace croq::verifier {
namespace {

/// Apart from the generations of the other proofs.
constexpr int kFirstGeneration = 2'000'000;
/// The arrival is in the same iteration, or in the next.
constexpr size_t kMaxRelays = 2;

bool is_multicast(const Access& access) {
  return access.issue != nullptr && access.issue->op == Sync::Op::Load && access.issue->cluster;
}

/// Through an arrival that one thread makes for its whole unit, soon after `a`. The order would
/// find that chain too, but with a far larger formula.
Term is_relayed(const Order& order, const Execution& a, const Instance& b) {
  std::vector<Term> ways;
  for (const Channel& channel : order.channels()) {
    if (channel.kind != Channel::Kind::Event || is_multicast(*a.access) ||
        !channel.counts_of(a.at.thread_class()).releases.empty() ||
        channel.counts_of(b.thread_class()).acquires.empty())
      continue;
    for (const ChannelCounts& counts : channel.class_counts) {
      for (const Tally& release : counts.releases) {
        if (common_loops(*release.point, *a.at.point) < a.at.point->loops.size() &&
            common_loops(*release.point, *a.at.point) < release.point->loops.size())
          continue;
        const std::vector<Instance> near = executions_near(*release.point, a.at, Side::After, {});
        for (Instance relay : std::span(near).first(std::min(near.size(), kMaxRelays))) {
          const std::vector<int> able = threads_at(*release.point);
          if (able.size() > 1) {
            const int step = able[1] - able[0];
            relay.names.bind(relay.thread_class().thread,
                             a.at.thread() / step * step + able[0] % step);
          }
          ways.push_back(relay.happens() && order.directly(a.at, relay) &&
                         order.directly(relay, b));
        }
      }
    }
  }
  return any_of(b.terms(), ways);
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
  return without_equations(formula && query.given);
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
    : given(schedule.trace_.member.terms().truth(true)), schedule_(schedule), hops_(hops) {}

std::vector<std::pair<Term, Execution>> Schedule::sharers_of(const Execution& one,
                                                             int generation) const {
  Terms& terms = one.at.terms();
  const Access& access = *one.access;
  if (access.participants.scope == ir::Scope::Thread || order_of(access) == nullptr ||
      is_private(kernel_[access.buffer]))
    return {{terms.truth(true), one}};
  std::vector<std::pair<Term, Execution>> sharers;
  for (const auto& thread_class : one.at.thread_class().launch->thread_classes) {
    const Term thread = thread_class->threads.size() == 1
                            ? terms.literal(thread_class->threads[0])
                            : terms.twin(thread_class->thread, kFirstGeneration + generation);
    const Term takes_part = Substitution(thread_class->thread, thread)(thread_class->domain) &&
                            participates(trace_, access.participants, one.at, thread);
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

Term Schedule::Query::all_precede(const Execution& a, const Execution& b) {
  if (schedule_.follows_text(*a.access, *b.access)) return precedes(a, b);
  Term all = given.terms().truth(true);
  for (const auto& [applies, sharer] : schedule_.sharers_of(a, ++generation_))
    all = all && (!applies || precedes(sharer, b));
  return all;
}

Term Schedule::Query::precedes_all(const Execution& a, const Execution& b) {
  if (schedule_.follows_text(*a.access, *b.access)) return precedes(a, b);
  Term all = given.terms().truth(true);
  for (const auto& [applies, sharer] : schedule_.sharers_of(b, ++generation_))
    all = all && (!applies || precedes(a, sharer));
  return all;
}

// A multicast may land as soon as the first block issues it, but is not over before each has.
Term Schedule::Query::precedes(const Execution& a, const Execution& b) {
  if (schedule_.follows_text(*a.access, *b.access)) return schedule_.in_text_order(a, b);
  Order& order = *schedule_.order_of(*a.access);
  const Instance later = is_multicast(*a.access) ? start_of(b.access->issue, b.at) : b.at;
  const Past past = order.past_of(later, hops_, kFirstGeneration + ++generation_);
  if (hops_ > 1) given = given && (!later.happens() || past.given);
  Term first = order.precedes(start_of(a.access->issue, a.at), past);
  if (!first.is_true()) {
    const bool is_own_block = later.names.values() == b.at.names.values();
    const Past own =
        is_own_block ? past : order.past_of(b.at, hops_, kFirstGeneration + ++generation_);
    if (hops_ > 1 && !is_own_block) given = given && (!b.at.happens() || own.given);
    first = first || order.precedes(*a.access, a.at, own);
  }
  if (hops_ == 1 && !first.is_true()) first = first || is_relayed(order, a, later);
  // A statement reads an element before it overwrites it.
  if (a.at.point == b.at.point && a.access->mode == Access::Mode::Read)
    first = first || same_execution(a.at, b.at);
  return by_iterations(a.at, b.at, host_depth(*a.at.point), first);
}

}  // namespace croq::verifier
