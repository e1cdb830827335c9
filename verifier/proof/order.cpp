#include "verifier/proof/order.h"

#include <algorithm>
#include <utility>

#include "verifier/proof/handoffs.h"

namespace croq::verifier {
namespace {

/// A thread class this small is followed thread by thread; of a larger one, only the first thread.
constexpr size_t kMaxRelayThreads = 8;
constexpr size_t kMaxPastPoints = 96;
constexpr size_t kMaxCompletions = 16;
/// How many iterations after an asynchronous operation its wait is looked for.
constexpr int kMaxWaitDistance = 5;

Past renamed(const Past& past, Substitution names, int generation) {
  Past result;
  for (const Term symbol : past.symbols) {
    result.symbols.push_back(generation == 0 ? symbol : symbol.terms().twin(symbol, generation));
    if (generation != 0) names.bind(symbol, result.symbols.back());
  }
  result.given = names(past.given);
  for (const Candidate& point : past.points) {
    result.points.push_back({names(point.condition), point.instance.then(names)});
  }
  return result;
}

/// Executions of `wait` by the same thread soon after `issue`, soonest first.
std::vector<Instance> soon_after(const Point& issue, const Point& wait, int distance) {
  Terms& terms = issue.guard.terms();
  const size_t shared = shared_depth(issue, wait);
  // Loop `advanced` goes on by `step`, and those inside it start afresh.
  const auto make = [&](size_t advanced, int step) {
    Instance at{&wait};
    for (size_t nth = advanced; nth < wait.loops.size(); ++nth) {
      const Level& loop = wait.loops[nth];
      if (loop.trips.empty()) continue;
      const Term from = nth == advanced && nth < shared ? loop.iteration : terms.literal(0);
      at.names.bind(loop.iteration, from + std::exchange(step, 0));
    }
    return at;
  };
  const auto is_symbolic = [](const Level& loop) { return !loop.trips.empty(); };
  const bool has_own_loop = std::any_of(wait.loops.begin() + shared, wait.loops.end(), is_symbolic);
  std::vector<Instance> found;
  for (int step = 0; step <= (has_own_loop ? distance : 0); ++step) {
    found.push_back(make(shared, step));
  }
  for (size_t nth = shared; nth-- > host_depth(issue);) {
    if (!is_symbolic(wait.loops[nth])) continue;
    for (int step = 1; step <= distance; ++step) found.push_back(make(nth, step));
  }
  return found;
}

}  // namespace

Instance start_of(const Sync* issue, const Instance& at) {
  const bool is_multicast = issue != nullptr && issue->op == Sync::Op::Load && issue->cluster;
  return is_multicast ? at.in_first_block() : at;
}

std::optional<Wide> Order::barriers_passed(const Point& point) const {
  const auto own = std::ranges::find_if(channels(), &Channel::whole_block);
  if (own == channels().end()) return std::nullopt;
  const Term count = own->released({&point});
  return count.is_literal() ? std::optional(count->constant) : std::nullopt;
}

bool Order::reaches_other_blocks() const {
  return !launch_.flag_use.signals.empty() ||
         std::ranges::any_of(channels(), [](const Channel& channel) {
           return channel.spans_cluster || channel.participants.scope > ir::Scope::Block;
         });
}

Term Order::in_slots_of(const Instance& a, const Instance& b) const {
  Substitution chosen;
  for (const Instance* at : {&a, &b}) {
    for (const Channel& channel : channels()) {
      if (channel.slot.empty() || chosen.binds(channel.slot)) continue;
      for (const Use& use : channel.uses) {
        const Point& point = *use.sync->point;
        // The last use before it in its own iteration, or else the first after.
        if (point.thread_class == &at->thread_class() &&
            shared_depth(point, *at->point) == point.loops.size() &&
            (point.order <= at->point->order || !chosen.binds(channel.slot)))
          chosen.bind(channel.slot, (*at)(use.sync->slot) % (channel.slot->range.high + 1));
      }
    }
  }
  Term choice = a.terms().truth(true);
  for (const auto& [slot, value] : chosen.values()) choice = choice && equal(slot, value);
  return choice;
}

Term Order::connects(const Channel& channel, const Instance& a, const Instance& b) const {
  const Term near = channel.spans_cluster ? same_cluster(a, b) : same_block(a, b);
  if (channel.kind != Channel::Kind::Barrier) return near;
  const Term fellows = participates(trace_, channel.participants, b, a.thread()) &&
                       participates(trace_, channel.participants, b, b.thread());
  return channel.participants.scope == ir::Scope::Grid && channel.participants.mask.is_true()
             ? fellows
             : fellows && near;
}

Term Order::directly(const Instance& a, const Instance& b) const {
  Term ordered = same_thread(a, b);
  if (!ordered.is_false()) ordered = ordered && before(a, b);
  for (const Channel& channel : channels()) {
    if (ordered.is_true()) break;
    const bool a_releases =
        channel.whole_block || !channel.counts_of(a.thread_class()).releases.empty();
    if (channel.kind == Channel::Kind::Future || !a_releases ||
        channel.counts_of(b.thread_class()).acquires.empty()) {
      continue;
    }
    ordered = ordered || (channel.released(a) < channel.acquired(b) && connects(channel, a, b));
  }
  return ordered;
}

Term Order::precedes(const Instance& a, const Past& b) const {
  std::vector<Term> ways;
  ways.reserve(b.points.size());
  for (const auto& [condition, point] : b.points) ways.push_back(condition && directly(a, point));
  return any_of(a.terms(), ways);
}

Term Order::precedes(const Access& access, const Instance& a, const Past& b) {
  if (access.outlives_block) return a.terms().truth(false);
  const Term nearby = is_over_within_block(access, a, b);
  const Instance& later = b.points.front().instance;
  if (handoffs == nullptr || launch_.flag_use.signals.empty() || nearby.is_true() ||
      kernel_[access.buffer].storage != ir::Storage::Global)
    return nearby;
  Handoffs::Bridge bridge = handoffs->between(access, a, later);
  return nearby || bridge.is_over ||
         is_over_within_block(access, a, {.points = std::move(bridge.fences)});
}

Term Order::is_over_within_block(const Access& access, const Instance& a, const Past& b) {
  if (access.issue == nullptr) return precedes(a, b);
  std::vector<Term> ways;
  if (access.issue->op != Sync::Op::Load) {
    for (const auto& [condition, wait] : completions(*access.issue)) {
      ways.push_back(a(condition) && precedes(wait.then(a.names), b));
    }
  }
  for (const Channel& channel : channels()) {
    for (const Use& use : channel.uses) {
      if (use.sync != access.issue) continue;
      for (const auto& [condition, point] : b.points) {
        if (channel.counts_of(point.thread_class()).acquires.empty()) continue;
        ways.push_back(a(use.when) && condition && same_block(a, point) &&
                       channel.released(a) < channel.acquired(point));
      }
    }
  }
  return any_of(a.terms(), ways);
}

Term Order::covers(const Sync& issue, const Sync& wait, const Instance& at) const {
  if (issue.op == Sync::Op::Dma) return equal(at(wait.slot), issue.slot);
  std::vector<Tally> mmas;
  for (const Sync& sync : issue.point->thread_class->syncs) {
    if (sync.op == Sync::Op::Mma) mmas.push_back({sync.point, sync.point->when});
  }
  if (wait.pending == 0) return at.terms().truth(true);
  Counter issued(at.terms(), mmas);
  return at(issued.before(*wait.point)) - wait.pending > issued.before(*issue.point);
}

const std::vector<Candidate>& Order::completions(const Sync& issue) {
  const auto [entry, is_new] = completions_.try_emplace(&issue);
  std::vector<Candidate>& found = entry->second;
  if (!is_new) return found;
  const Point& start = *issue.point;
  std::vector<const Sync*> waits;
  for (const Sync& sync : start.thread_class->syncs) {
    const bool for_dma = sync.op == Sync::Op::WaitDma && sync.future == issue.future;
    if (issue.op == Sync::Op::Dma ? for_dma : sync.op == Sync::Op::WaitMma) waits.push_back(&sync);
  }
  std::stable_partition(waits.begin(), waits.end(),
                        [&](const Sync* wait) { return wait->point->order > start.order; });
  for (const Sync* wait : waits) {
    const Wide slots = issue.op == Sync::Op::Dma ? issue.slot->range.high : 0;
    const int distance = std::min<Wide>(std::max<Wide>(wait->pending, slots) + 1, kMaxWaitDistance);
    for (Instance& at : soon_after(start, *wait->point, distance)) {
      const Term after = before({&start}, at);
      if (after.is_false()) continue;
      const Term condition =
          assuming(start.guard, after && at.happens() && covers(issue, *wait, at));
      if (condition.is_false()) continue;
      found.push_back({condition, std::move(at)});
      const bool is_soonest = condition.is_true() && wait->point->order > start.order &&
                              shared_depth(start, *wait->point) == start.loops.size();
      if (is_soonest || found.size() == kMaxCompletions) return found;
    }
  }
  return found;
}

bool Order::relays(const Channel& channel, const ThreadClass& from, const ThreadClass& to) const {
  if (channel.kind == Channel::Kind::Future || channel.counts_of(to).acquires.empty() ||
      channel.counts_of(from).releases.empty()) {
    return false;
  }
  if (channel.kind == Channel::Kind::Event) return &from != &to || channel.spans_cluster;
  // Through a barrier, only what the other thread class waited for elsewhere is news.
  const auto waits_elsewhere = [&](const Channel& other) {
    return other.kind != Channel::Kind::Barrier && !other.counts_of(from).acquires.empty();
  };
  return channel.attended && channel.participants.scope <= ir::Scope::Block && &from != &to &&
         std::any_of(channels().begin(), channels().end(), waits_elsewhere);
}

void Order::add_last_release(Past& past, const Channel& channel, const ThreadClass& thread_class,
                             Substitution names, int hops) {
  const Instance self = past.points.front().instance;
  Terms& terms = self.terms();
  const std::vector<Tally>& releases = channel.counts_of(thread_class).releases;
  const Term seen = channel.acquired(self);
  const Term applies = seen > 0 && names(thread_class.domain) &&
                       connects(channel, {releases.front().point, names}, self);
  if (applies.is_false()) return;
  for (const Tally& release : releases) {
    const std::vector<Level>& loops = release.point->loops;
    for (size_t nth = host_depth(*release.point); nth < loops.size(); ++nth) {
      const Term iteration = loops[nth].iteration;
      if (loops[nth].trips.empty() || names.binds(iteration)) continue;
      past.symbols.push_back(terms.symbol("released", Sort::Other, iteration->range));
      names.bind(iteration, past.symbols.back());
    }
  }
  std::vector<Term> options;
  for (const Tally& release : releases) {
    const Instance at{release.point, names};
    const Term is_it =
        applies && at.happens() && at(release.when) && equal(channel.released(at), seen - 1);
    if (is_it.is_false()) continue;
    options.push_back(is_it);
    const Past further =
        past_of(at, past.points.size() < kMaxPastPoints ? hops - 1 : 1, next_generation_++);
    past.given = past.given && (!is_it || further.given);
    past.symbols.insert(past.symbols.end(), further.symbols.begin(), further.symbols.end());
    for (const auto& [condition, point] : further.points) {
      past.points.push_back({is_it && condition, point});
    }
  }
  past.given = past.given && (!applies || any_of(terms, options));
}

const Past& Order::general_past(const Point& point, int hops) {
  const std::tuple key(&point, hops, has_one_relay_);
  if (const auto known = pasts_.find(key); known != pasts_.end()) return known->second;
  Terms& terms = point.guard.terms();
  const Term always = terms.truth(true);
  Past past{.points = {{always, {&point}}}, .given = always};
  for (const Channel& channel : channels()) {
    for (const auto& thread_class : launch_.thread_classes) {
      if (hops <= 1 || !relays(channel, *thread_class, *point.thread_class)) continue;
      const size_t count =
          thread_class->threads.size() <= kMaxRelayThreads ? thread_class->threads.size() : 1;
      const size_t ranks = channel.spans_cluster ? launch_.op->cluster_size : 1;
      for (size_t nth = 0; nth < count * ranks; ++nth) {
        Substitution names(thread_class->thread, terms.literal(thread_class->threads[nth % count]));
        if (ranks > 1) names.bind(launch_.rank, terms.literal(nth / count));
        add_last_release(past, channel, *thread_class, std::move(names), hops);
      }
      if (has_one_relay_ && channel.kind == Channel::Kind::Event) break;
    }
  }
  return pasts_[key] = std::move(past);
}

Past Order::past_of(const Instance& b, int hops, int generation) {
  if (hops > 1) return renamed(general_past(*b.point, hops), b.names, generation);
  const Term always = b.terms().truth(true);
  return {.points = {{always, b}}, .given = always};
}

bool Order::has_parallel_relays() const {
  return std::ranges::any_of(channels(), [](const Channel& channel) {
    const auto releases = [](const ChannelCounts& counts) { return !counts.releases.empty(); };
    return channel.kind == Channel::Kind::Event &&
           std::ranges::count_if(channel.class_counts, releases) > 1;
  });
}

int Order::longest_chain() const {
  const auto is_barrier = [](const Channel& one) { return one.kind == Channel::Kind::Barrier; };
  return std::ranges::all_of(channels(), is_barrier) ? 1 : kLongestChain;
}

Term Order::with_one_relay(const Violation& violation, int hops) {
  const bool before = std::exchange(has_one_relay_, true);
  const Term formula = violation(hops);
  has_one_relay_ = before;
  return formula;
}

bool Order::refutes_quickly(const Oracle& oracle, Claim claim, const Violation& violation) {
  const auto refutes = [&](Term formula) {
    return oracle.solve(formula, name_of(claim), Effort::Refute).answer == Answer::Impossible;
  };
  for (int hops = 1; hops <= longest_chain(); ++hops) {
    oracle.throw_if_cancelled();
    if (hops > 1 && has_parallel_relays() && refutes(with_one_relay(violation, hops))) return true;
    if (refutes(violation(hops))) return true;
  }
  return false;
}

Term Order::attempt(const Oracle& oracle, Claim claim, const Violation& violation) {
  if (handoffs != nullptr && handoffs->are_costly()) {
    handoffs->stays_in_iteration = true;
    const Term plain = violation(1);
    handoffs->stays_in_iteration = false;
    if (oracle.refutes(plain, name_of(claim))) return {};
  }
  // Chains that are too short leave a case open, and finding it would cost more than the proof.
  if (longest_chain() > 1 && refutes_quickly(oracle, claim, violation)) return {};
  for (int hops = 2; hops <= longest_chain() && has_parallel_relays(); ++hops) {
    const Answer answer = oracle.solve(with_one_relay(violation, hops), name_of(claim)).answer;
    if (answer == Answer::Impossible) return {};
    if (answer == Answer::Undecided) break;
  }
  Term open;
  for (int hops = 1; hops <= longest_chain(); ++hops) {
    oracle.throw_if_cancelled();
    open = violation(hops);
    const Answer answer = oracle.solve(open, name_of(claim)).answer;
    if (answer == Answer::Impossible) return {};
    if (answer == Answer::Undecided && hops > 1) break;
  }
  return open;
}

}  // namespace croq::verifier
