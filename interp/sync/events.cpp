// Events and named barriers.
//
// Hardware compares only the parity of a slot's finished phases, so a wait can go wrong on a
// schedule other than this one. Three conditions on happens-before rule that out for all schedules:
//   - a waiter that passes with c phases finished already knew that phase c - 1 had (not early);
//   - the arrivals of phase c + 1 know that each such waiter has passed (not lapped);
//   - if phase c was waited for, an arrival for phase c + 1 knows that c has finished (it could
//     not have been counted there instead).
//
// Take a schedule that pairs differently, and the first step at which it does. Up to there the
// orders of this run hold in it too. That step is a wait that sees too few phases, a wait that sees
// too many, or an arrival that is counted in another phase, and each goes against one of the three.
//
// It judges only the waits and arrivals that this run makes, so it misses those of other shapes and
// data, and those that depend on an atomic's result. It does not ask in which phase arrivals are
// counted while nobody waits for it. The verifier proves the same of phases by counting, and shares
// no code with this, so that each checks the other.
#include <fmt/core.h>

#include <algorithm>

#include "interp/execute/execute.h"
#include "ir/fragment_layout.h"
#include "support/codes/fault.h"
#include "support/text.h"

namespace croq::interp {
namespace {

using State = ConvergedThreads::State;

/// The threads of `moment` that a clock has not heard from since.
ThreadSet unheard(const Clocks& clocks, const Clock& clock, const Moment& moment) {
  ThreadSet threads;
  moment.threads.each([&](int thread) {
    if (clock[clocks.thread_actor(moment.rank, thread)] < moment.time) threads.add(thread);
  });
  return threads;
}

/// One slot of one block.
class SlotHandle {
 public:
  SlotHandle(ResidentBlocks& resident, Block& block, int index)
      : resident_(resident), block_(block), index_(index), slot_(block.events[index]) {
    if (slot_.gathered.empty()) slot_.gathered = resident.clocks.nothing();
  }

  /// The first threads of `threads` that still fit into the current phase.
  ThreadSet fitting(const ThreadSet& threads) const {
    int64_t room = slot_.count - slot_.arrivals;
    if (room <= 0 || threads.size() <= room) return threads;
    ThreadSet some;
    threads.each([&](int thread) {
      if (room-- > 0) some.add(thread);
    });
    return some;
  }

  void arrive(const Moment& moment) {
    const bool contests = !knows_phase(moment, slot_.finished);
    const std::optional<Moment> waiter = slot_.last_waiter;
    const int64_t phase = slot_.finished;
    resident_.clocks.release(moment.rank, moment.threads, slot_.gathered);
    if (observer_ != nullptr) observer_->on_arrival(moment, block_.rank, index_);
    slot_.arrivals += moment.threads.size();
    slot_.phases[0].arrivals.push_back(moment);
    if (contests && !slot_.contested) slot_.contested = moment;
    finish_phase_if_due();
    if (contests && waiter) report_contested(moment, *waiter, phase);
  }

  void finish_phase_if_due() {
    if (slot_.count <= 0 || slot_.arrivals < slot_.count || slot_.missing_bytes != 0) return;
    check_not_lapped();
    if (!event_of(resident_.context, index_)) check_whole_warps();
    ++slot_.finished;
    slot_.arrivals -= slot_.count;
    slot_.gathered[actor()] = slot_.stamp_base + slot_.finished;
    slot_.released = slot_.gathered;
    std::rotate(slot_.phases.begin(), slot_.phases.end() - 1, slot_.phases.end());
    slot_.phases[0] = {};
    slot_.waiters.clear();
    slot_.last_waiter.reset();
    slot_.contested.reset();
    if (observer_ != nullptr) observer_->on_phase_finished(block_.rank, index_);
    for (const auto& converged : block_.converged_sets) {
      if (converged->state == State::AwaitingEvent && converged->slot == index_) pass(*converged);
    }
  }

  void wait(ConvergedThreads& converged, int64_t phases) {
    converged.state = State::AwaitingEvent;
    converged.slot = index_;
    converged.wanted = phases;
    converged.arrived = false;
    if ((slot_.finished - phases) % 2 == 0) pass(converged);
  }

  void arrive_and_wait(ConvergedThreads& converged) {
    diverge(block_, converged, fitting(converged.active.set()), converged.pc);
    converged.state = State::AwaitingEvent;
    converged.slot = index_;
    converged.wanted = slot_.finished + 1;
    converged.arrived = true;
    arrive(moment_of(converged));
  }

 private:
  int actor() const { return resident_.clocks.signal_actor(block_.rank, index_); }
  std::string name() const { return slot_name(resident_.context, index_); }
  Moment moment_of(const ConvergedThreads& converged) const {
    return resident_.moment(block_, converged.active.set(), resident_.stmt_of(converged));
  }

  /// Whether all the threads know that the last phase, or the one before it, has finished.
  bool knows_phase(const Moment& who, int64_t number) const {
    if (number <= 0) return true;
    const Phase& phase = slot_.phases[1 + slot_.finished - number];
    const std::vector<ClockGroup>& clock_groups = resident_.clocks.clock_groups(who.rank);
    return std::all_of(
        clock_groups.begin(), clock_groups.end(), [&](const ClockGroup& clock_group) {
          const ThreadSet asking = clock_group.threads & who.threads;
          if (asking.empty() || clock_group.clock[actor()] >= slot_.stamp_base + number)
            return true;
          return !phase.carried_bytes &&
                 std::all_of(
                     phase.arrivals.begin(), phase.arrivals.end(), [&](const Moment& arrival) {
                       const ThreadSet unknown =
                           unheard(resident_.clocks, clock_group.clock, arrival);
                       return unknown.empty() ||
                              (arrival.rank == who.rank && unknown == asking && asking.size() == 1);
                     });
        });
  }

  void pass(ConvergedThreads& converged) {
    const Moment moment = moment_of(converged);
    if (!converged.arrived) {
      if (!knows_phase(moment, slot_.finished - 1)) report_early(moment, converged.wanted);
      std::erase_if(slot_.waiters,
                    [&](const Moment& known) { return known.threads == moment.threads; });
      slot_.waiters.push_back(moment);
    }
    if (slot_.finished > 0) {
      slot_.last_waiter = moment;
      if (slot_.contested) report_contested(*slot_.contested, moment, slot_.finished);
      resident_.clocks.acquire(block_.rank, moment.threads, slot_.released);
    }
    if (observer_ != nullptr) observer_->on_wait_passed(moment, index_);
    resume(converged);
  }

  void check_not_lapped() {
    for (Moment waiter : slot_.waiters) {
      waiter.threads = unheard(resident_.clocks, slot_.gathered, waiter);
      if (waiter.threads.empty()) continue;
      Finding finding(
          codes::kWaitWrongPhase, waiter.location,
          fmt::format("`{}` can finish phase {} before this wait has seen {}, and the wait "
                      "then hangs or slips a round",
                      name(), slot_.finished + 1,
                      slot_.finished > 0 ? fmt::format("phase {}", slot_.finished) : "it ready"));
      finding.label = "waited by " + resident_.context.describe(waiter);
      add_arrival(finding, slot_.phases[0], "nothing holds back this trigger by ");
      finding.hint =
          "make the trigger wait for a release that every waiter gives after its wait, and "
          "keep one order running across all loops";
      return report(std::move(finding));
    }
  }

  void check_whole_warps() {
    std::map<ir::StmtId, Moment> by_statement;
    for (const Moment& arrival : slot_.phases[0].arrivals) {
      Moment& all = by_statement.try_emplace(arrival.stmt, arrival).first->second;
      all.threads = all.threads | arrival.threads;
    }
    for (const auto& [stmt, arrival] : by_statement) {
      for (int first = 0; first < resident_.threads; first += ir::kWarpSize) {
        const ThreadSet warp = ThreadSet::range(first, first + ir::kWarpSize);
        if (!warp.meets(arrival.threads) || warp.within(arrival.threads)) continue;
        Finding finding(
            codes::kArrivalCount, arrival.location,
            fmt::format("{} counts whole warps, but only {} of warp {} arrive here", name(),
                        counted((warp & arrival.threads).size(), "thread"), first / ir::kWarpSize));
        finding.label = "arrival by " + resident_.context.describe(arrival);
        finding.hint = "let all 32 threads of each warp run this statement, or use an event";
        return report(std::move(finding));
      }
    }
  }

  void report_early(const Moment& waiter, int64_t wanted) {
    Finding finding(codes::kWaitWrongPhase, waiter.location,
                    fmt::format("this wait passes both when `{}` has finished {} and when it has "
                                "finished {}; nothing says which",
                                name(), counted(slot_.finished - 2, "phase"), slot_.finished));
    finding.label =
        fmt::format("{} waits for the parity of {}", resident_.context.describe(waiter), wanted);
    add_arrival(finding, slot_.phases[1], "the last phase was triggered by ");
    finding.hint =
        "wait for every phase in turn, with one order that keeps running across all loops";
    report(std::move(finding));
  }

  void report_contested(const Moment& arrival, const Moment& waiter, int64_t phase) {
    Finding finding(
        codes::kArrivalCount, arrival.location,
        fmt::format("this arrival may count toward phase {} of `{}` or toward the next, so "
                    "that phase can finish before its own {} are in",
                    phase, name(), counted(slot_.count, "arrival")));
    finding.label = "arrival by " + resident_.context.describe(arrival);
    finding.related.push_back(
        {waiter.location, "relied on by " + resident_.context.describe(waiter)});
    finding.hint =
        "make the count equal the threads that arrive in each round, and let none arrive "
        "again before the round is over";
    report(std::move(finding));
  }

  void add_arrival(Finding& finding, const Phase& phase, const std::string& lead) const {
    if (phase.arrivals.empty()) return;
    const Moment& last = phase.arrivals.back();
    finding.related.push_back({last.location, lead + resident_.context.describe(last)});
  }

  void report(Finding finding) const {
    if (const ir::EventId event = event_of(resident_.context, index_)) {
      finding.related.push_back(
          {resident_.context.kernel[event].location,
           fmt::format("each phase takes {}", counted(slot_.count, "arrival"))});
    }
    resident_.context.reporter.add(std::move(finding));
  }

  ResidentBlocks& resident_;
  Block& block_;
  int index_;
  EventSlot& slot_;
  Observer* observer_ = resident_.context.options.observer;
};

/// Narrows the converged threads to those that name one slot. After a fault they move on, with
/// none.
std::optional<int> narrow_to_slot(const Step& step, ConvergedThreads& converged,
                                  const ir::EventSlot& target) {
  const ir::Event& event = step.kernel()[target.event];
  const int64_t index =
      narrow_to_first(step.block, converged, evaluate_for(step, target.slot, Use::Index));
  if (const auto slot = checked_slot(step, event.name, index, event.slots)) {
    return step.context.analysis.first_event_slot[target.event.index()] + *slot;
  }
  resume(converged);
  return std::nullopt;
}

/// An arrival in several blocks is one act, at the time `began`.
void arrive_all(const Step& step, Block& receiver, int slot, std::optional<Time> began = {}) {
  SlotHandle handle(step.resident, receiver, slot);
  for (ThreadSet left = step.active.set(); !left.empty();) {
    const ThreadSet some = handle.fitting(left);
    Moment moment = step.resident.moment(step.block, some, step.stmt);
    moment.time = began.value_or(moment.time);
    handle.arrive(moment);
    left = left - some;
  }
}

}  // namespace

std::optional<int> checked_slot(const Step& step, const std::string& name, int64_t index,
                                int slots) {
  if (index >= 0 && index < slots) return static_cast<int>(index);
  Finding finding(
      codes::kIndexOutOfBounds, step.location(),
      fmt::format("slot {} is outside `{}`, which holds 0 to {}", index, name, slots - 1));
  finding.label = "in " + step.context.describe(step.moment());
  step.context.reporter.add(std::move(finding));
  return std::nullopt;
}

ir::EventId event_of(const Context& context, int slot) {
  if (slot >= context.analysis.first_named_barrier) return {};
  const std::vector<int>& firsts = context.analysis.first_event_slot;
  return ir::EventId(std::upper_bound(firsts.begin(), firsts.end(), slot) - firsts.begin() - 1);
}

std::string slot_name(const Context& context, int slot) {
  const ir::EventId id = event_of(context, slot);
  if (!id) return fmt::format("named barrier {}", slot - context.analysis.first_named_barrier);
  const ir::Event& event = context.kernel[id];
  if (event.slots == 1) return event.name;
  return fmt::format("{}[{}]", event.name, slot - context.analysis.first_event_slot[id.index()]);
}

void reset_event(const Step& step, ir::EventId id) {
  const ir::Event& event = step.kernel()[id];
  const int64_t count = evaluate(step, event.count).integer(0);
  for (int nth = 0; nth < event.slots; ++nth) {
    EventSlot& slot = step.block.events[step.context.analysis.first_event_slot[id.index()] + nth];
    slot = {.count = count, .stamp_base = static_cast<Time>(slot.stamp_base + slot.finished + 1)};
  }
}

void execute(const Step& step, ConvergedThreads& converged, const ir::Arrive& op) {
  const auto slot = narrow_to_slot(step, converged, op.target);
  if (!slot) return;
  const size_t receivers = op.cluster ? step.resident.op->cluster_size : 1;
  const size_t first = step.block.rank / receivers * receivers;
  const auto began = op.cluster ? std::optional(step.resident.clocks.now()) : std::nullopt;
  for (size_t rank = first; rank < std::min(first + receivers, step.resident.blocks.size());
       ++rank) {
    Block& receiver = step.resident.blocks[rank];
    if (&receiver != &step.block) {
      Access sent = make_access(step, AccessKind::Write, Agent::Thread);
      sent.time = *began;
      send_to_peer(step, receiver, sent, slot);
    }
    arrive_all(step, receiver, *slot, began);
  }
  resume(converged);
}

void execute(const Step& step, ConvergedThreads& converged, const ir::WaitEvent& op) {
  const auto slot = narrow_to_slot(step, converged, op.target);
  if (!slot) return;
  SlotHandle handle(step.resident, step.block, *slot);
  if (op.arrives) return handle.arrive_and_wait(converged);
  handle.wait(converged, narrow_to_first(step.block, converged,
                                         evaluate_for(step, op.phases, Use::Condition)));
}

void execute(const Step& step, ConvergedThreads& converged, const ir::NamedBarrier& op) {
  const int64_t id = narrow_to_first(step.block, converged, evaluate_for(step, op.id, Use::Index));
  const int64_t count =
      narrow_to_first(step.block, converged, evaluate_for(step, op.count, Use::Condition));
  const auto checked = checked_slot(step, "the named barriers", id, ir::kNamedBarriers);
  if (!checked) return resume(converged);
  if (id == 0 && (!op.blocking || count != step.resident.threads)) {
    Finding finding(codes::kArrivalCount, step.location(),
                    fmt::format("barrier 0 is the block's own, on which all {} threads wait",
                                step.resident.threads));
    finding.label = "in " + step.context.describe(step.moment());
    finding.hint = "use a number from 1 to 15";
    step.context.reporter.add(std::move(finding));
  }
  const int index = step.context.analysis.first_named_barrier + *checked;
  EventSlot& slot = step.block.events[index];
  if (slot.arrivals > 0 && slot.count != count) {
    Finding finding(codes::kArrivalCount, step.location(),
                    fmt::format("named barrier {} is given the count {} while it is counting to {}",
                                id, count, slot.count));
    finding.label = "in " + step.context.describe(step.moment());
    if (!slot.phases[0].arrivals.empty()) {
      finding.related.push_back({slot.phases[0].arrivals.front().location, "the other count"});
    }
    step.context.reporter.add(std::move(finding));
  }
  slot.count = count;
  if (op.blocking) return SlotHandle(step.resident, step.block, index).arrive_and_wait(converged);
  arrive_all(step, step.block, index);
  resume(converged);
}

void add_missing_bytes(ResidentBlocks& resident, Block& block, int slot, int64_t bytes) {
  block.events[slot].missing_bytes += bytes;
  block.events[slot].phases[0].carried_bytes = true;
  block.events[slot].phases[0].announced_bytes += std::max<int64_t>(bytes, 0);
  SlotHandle(resident, block, slot).finish_phase_if_due();
}

}  // namespace croq::interp
