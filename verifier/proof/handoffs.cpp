#include "verifier/proof/handoffs.h"

#include <algorithm>
#include <span>

#include "verifier/logic/ladders.h"
#include "verifier/proof/proofs.h"

namespace croq::verifier {
namespace {

constexpr size_t kMaxBridges = 256;

}  // namespace

// Take the first reset that comes too early. Up to it the flags behave as `flag.h` says, so the
// order that puts it last holds. That is why one flag's proof may use another's, and its own.
Handoffs::Handoffs(const ir::Kernel& kernel, Order& order, const Oracle& oracle)
    : order_(order), oracle_(oracle), launch_(order.launch()) {
  order.handoffs = this;
  std::vector<ir::BufferId> usable;
  for (const auto& [buffer, value] : launch_.initial_values) {
    const auto is_reshaped = [id = buffer](const auto& thread_class) {
      return std::ranges::any_of(thread_class->accesses, [&](const Access& access) {
        return access.buffer == id && access.place.frame != ir::Frame::Direct;
      });
    };
    if (!value->has_calls || std::ranges::none_of(launch_.thread_classes, is_reshaped))
      usable.push_back(buffer);
  }
  // What was shown with the help of a flag that is dropped must be shown again.
  while (true) {
    flags_.clear();
    for (const ir::BufferId buffer : usable)
      flags_.emplace_back(order, oracle, buffer, range_of(kernel[buffer].type));
    const auto early =
        std::ranges::find_if(flags_, [&](const Flag& flag) { return !are_resets_last(flag); });
    if (early == flags_.end()) break;
    std::erase(usable, early->buffer());
  }
}

Flag* Handoffs::flag_of(ir::BufferId buffer) {
  const auto found = std::ranges::find(flags_, buffer, &Flag::buffer);
  return found == flags_.end() ? nullptr : &*found;
}

bool Handoffs::are_costly() const {
  return std::ranges::any_of(flags_, [](const Flag& flag) {
    return std::ranges::any_of(
        flag.reads(), [](const FlagOperation* read) { return has_ladders(read->access->guard); });
  });
}

bool Handoffs::are_resets_last(const Flag& flag) {
  std::vector<const FlagOperation*> others = flag.writes();
  others.insert(others.end(), flag.reads().begin(), flag.reads().end());
  for (const Access* reset : flag.resets()) {
    const Instance z{reset->point};
    for (const FlagOperation* other : others) {
      for (const ir::Scope within : {ir::Scope::Block, ir::Scope::Grid}) {
        const Instance y = another(*other->access, within);
        const Term apart = within == ir::Scope::Block ? z.terms().truth(true) : !same_block(y, z);
        const Term meets =
            reset->guard && y.happens() && apart && same_element(*other->access, y, *reset, z);
        if (!oracle_.refutes(meets && !order_.precedes(*other->access, y, order_.past_of(z, 1)),
                             "flag"))
          return false;
      }
    }
  }
  return true;
}

std::vector<Instance> Handoffs::near(const Point& site, const Instance& anchor, Side side,
                                     const std::vector<const Instance*>& threads) const {
  std::vector<Instance> found = executions_near(site, anchor, side, threads);
  std::erase_if(found, [&](const Instance& at) {
    const auto is_moved = [&](const Level& loop) {
      return !loop.trips.empty() && at(loop.iteration) != anchor(loop.iteration);
    };
    return stays_in_iteration &&
           std::ranges::any_of(std::span(site.loops).first(common_loops(site, *anchor.point)),
                               is_moved);
  });
  return found;
}

std::vector<Instance> Handoffs::reads_before(const FlagOperation& read, const Instance& b,
                                             const FlagOperation& write, const Instance& w) const {
  const Point& site = *read.access->point;
  std::vector<Instance> found = near(site, b, Side::Before, {&b});
  if (stays_in_iteration) return found;
  // It may be one of several reads, each of another element, by a loop or by the block's threads.
  std::vector<Term> own = iterations_from(site, common_loops(site, *b.point));
  if (threads_at(site).size() > 1) own.push_back(site.thread_class->thread);
  const std::vector<Equation> equations = element_equations(*read.access, *write.access, w);
  for (size_t nth = 0, near = found.size(); nth < near && !own.empty(); ++nth)
    add_new(found, solved_for(found[nth], own, equations));
  std::vector<Term> all = iterations_from(site, host_depth(site));
  if (!found.empty() && !all.empty()) add_new(found, solved_for(found.front(), all, equations));
  return found;
}

std::vector<Instance> Handoffs::fences_between(const Instance& from, const Instance& to) const {
  std::vector<Instance> found;
  for (const auto& thread_class : launch_.thread_classes) {
    for (const Fence& fence : thread_class->fences) {
      if (fence.scope != ir::Scope::Grid) continue;
      for (const auto& [anchor, side] : {std::pair(&from, Side::After), {&to, Side::Before}}) {
        for (Instance& at : near(*fence.point, *anchor, side, {&from, &to})) {
          if (!order_.directly(at, to).is_false()) add_new(found, std::move(at));
        }
      }
    }
  }
  return found;
}

void Handoffs::for_observers(Flag& flag, const FlagOperation& write, const Instance& w,
                             const Instance& b, Term& impossible,
                             const std::function<void(const Instance&, Term)>& found) {
  for (const FlagOperation* read : flag.reads()) {
    for (const Instance& r : reads_before(*read, b, write, w)) {
      oracle_.throw_if_cancelled();
      const Term is_before = r.happens() && order_.directly(r, b);
      const Term meets = is_before && same_flag(write, w, *read, r);
      if (meets.is_false()) continue;
      if (read->is_wait()) impossible = impossible || (is_before && !r(read->ends));
      const Term observes = meets && flag.observes(*read, r, write, w);
      if (!observes.is_false()) found(r, observes);
    }
  }
}

Handoffs::Bridge Handoffs::between(const Access& access, const Instance& a, const Instance& b) {
  Bridge bridge{.is_over = a.terms().truth(false)};
  Term observed = bridge.is_over;
  for (Flag& flag : flags_) {
    if (!launch_.flag_use.signals.contains(flag.buffer())) continue;
    for (const FlagOperation* write : flag.writes()) {
      if (write->access == &access) {
        for_observers(flag, *write, a, b, bridge.is_over,
                      [&](const Instance&, Term observes) { observed = observed || observes; });
      }
      if (!launch_.flag_use.has_fences) continue;
      for (const Instance& w : near(*write->access->point, a, Side::After, {&a})) {
        Term acquired = a.terms().truth(false);
        for_observers(flag, *write, w, b, bridge.is_over, [&](const Instance& r, Term observes) {
          acquired = acquired || (observes && is_fenced(r, b));
        });
        if (acquired.is_false()) continue;
        for (Instance& fence : fences_between(a, w)) {
          const Term publishes = fence.happens() && order_.directly(fence, w) && w.happens();
          if (!publishes.is_false() && bridge.fences.size() < kMaxBridges)
            bridge.fences.push_back({publishes && acquired, std::move(fence)});
        }
      }
    }
  }
  bridge.is_over = bridge.is_over || observed;
  if (flags_.size() > 1 && launch_.flag_use.has_fences && !is_relaying_) {
    is_relaying_ = true;
    bridge.is_over = bridge.is_over || relayed(access, a, b);
    is_relaying_ = false;
  }
  return bridge;
}

Term Handoffs::is_fenced(const Instance& from, const Instance& to) const {
  // One fence may both acquire from one flag and release to the next.
  const auto is_it = [&](const Fence& fence) {
    return fence.point == to.point && fence.scope == ir::Scope::Grid;
  };
  if (std::ranges::any_of(to.thread_class().fences, is_it)) return order_.directly(from, to);
  Term fenced = from.terms().truth(false);
  for (const Instance& fence : fences_between(from, to))
    fenced =
        fenced || (fence.happens() && order_.directly(from, fence) && order_.directly(fence, to));
  return fenced;
}

// A read that sees anything but the first value has observed some write. Which one is not known, so
// each is given symbols of its own, and the access must be over before the fence of any.
Term Handoffs::relayed(const Access& access, const Instance& a, const Instance& b) {
  Terms& terms = a.terms();
  Term is_over = terms.truth(false);
  for (const Flag& flag : flags_) {
    if (!launch_.flag_use.signals.contains(flag.buffer())) continue;
    for (const FlagOperation* read : flag.reads()) {
      if (!read->is_wait()) continue;
      for (const Instance& r : executions_near(*read->access->point, b, Side::Before, {&b})) {
        Term by_all = r.happens() && is_fenced(r, b) &&
                      r(!equal(flag.result(*read), flag.first_value(*read)));
        for (const FlagOperation* write : flag.writes()) {
          if (by_all.is_false()) break;
          const Instance w = another(*write->access->point, ir::Scope::Grid, next_generation_++);
          Term published = !(w.happens() && same_flag(*write, w, *read, r));
          for (const Instance& fence : fences_between(w, w)) {
            published = published || (fence.happens() && order_.directly(fence, w) &&
                                      order_.precedes(access, a, order_.past_of(fence, 1)));
          }
          by_all = by_all && published;
        }
        is_over = is_over || by_all || (r.happens() && order_.directly(r, b) && !r(read->ends));
      }
    }
  }
  return is_over;
}

Term Handoffs::share_ticket(const Instance& a, const Instance& b, const Flag* except) {
  Term both = a.terms().truth(false);
  for (Flag& flag : flags_) {
    if (&flag == except) continue;
    const auto tickets_before = [&](const Instance& at) {
      std::vector<std::pair<const FlagOperation*, Candidate>> tickets;
      for (const FlagOperation* read : flag.reads()) {
        const bool has_axioms = read->slots != nullptr && !read->slots->pair_axioms.empty();
        if (has_axioms || !flag.gives_ticket(*read)) continue;
        for (Instance& r : executions_near(*read->access->point, at, Side::Before, {&at})) {
          const Term is_before = r.happens() && order_.directly(r, at);
          if (is_before.is_false()) continue;
          both = both || (is_before && r(flag.is_too_high(*read)));
          tickets.emplace_back(read, Candidate{is_before, std::move(r)});
        }
      }
      return tickets;
    };
    const auto of_b = tickets_before(b);
    for (const auto& [first, x] : tickets_before(a)) {
      for (const auto& [second, y] : of_b) {
        const Term from = x.instance(flag.result(*first));
        const Term other = y.instance(flag.result(*second));
        const Term overlap = from < other + y.instance(flag.amount(*second)) &&
                             other < from + x.instance(flag.amount(*first));
        both = both || (x.condition && y.condition && !same_execution(x.instance, y.instance) &&
                        same_flag(*first, x.instance, *second, y.instance) && overlap);
      }
    }
  }
  return both;
}

std::vector<Handoffs::InLastBlock> Handoffs::in_last_block(const Instance& at) {
  std::vector<InLastBlock> found;
  for (Flag& flag : flags_) {
    for (const FlagOperation* read : flag.reads()) {
      const std::optional<Flag::Contest> contest = flag.contest(*read);
      if (!contest) continue;
      for (const Instance& r : executions_near(*read->access->point, at, Side::Before, {&at})) {
        // Puts executions into one block of the contest, and says that there is such a block.
        const auto move = [&](const std::vector<Instance*>& executions) {
          Substitution names = r.names;
          for (const Term choice : contest->choices)
            names.bind(choice, at.terms().symbol("rival", Sort::Other, choice->range));
          for (const auto& [axis, block] : contest->rival.values()) {
            for (Instance* execution : executions) execution->names.bind(axis, names(block));
          }
          return names(contest->exists);
        };
        Instance last = r;
        Instance moved = at;
        Instance rival = r;
        const Term has_last = move({&last, &moved});
        const Term has_rival = move({&rival});
        const Term known = !r.happens() || (has_last && last.happens() && last(contest->wins));
        found.push_back({std::move(moved), known, {r.happens() && has_rival, std::move(rival)}});
      }
    }
  }
  return found;
}

}  // namespace croq::verifier
