#include <algorithm>

#include "interp/step.h"
#include "support/codes/fault.h"

namespace croq::interp {
namespace {

bool in_flight(const Gang& gang, const Block& block, const FutureSlot& slot,
               const ThreadSet& threads) {
  if (slot.announced > 0) {
    return slot.waits.empty() ||
           *std::max_element(slot.waits.begin(), slot.waits.end()) < slot.announced;
  }
  bool pending = false;
  if (slot.copies.empty()) return false;
  threads.each([&](int thread) {
    pending = pending || slot.copies[thread] > gang.clocks.copies_done(block.rank, thread);
  });
  return pending;
}

Finding never_waited(const Context& context, const Moment& issue, const std::string& until) {
  Finding finding(codes::kOperationPending, issue.location,
                  "this copy is still in flight when " + until);
  finding.label = "issued by " + context.describe(issue);
  finding.hint = "wait for its future on every path, in every thread that copies";
  return finding;
}

void pass(Gang& gang, Block& block, Strand& strand) {
  Clock landed = gang.clocks.nothing();
  const int signal = gang.context.analysis.event_slots + strand.slot;
  landed[gang.clocks.signal_actor(block.rank, signal)] = strand.wanted;
  gang.clocks.acquire(block.rank, strand.crew.set(), landed);
  strand.crew.set().each(
      [&](int thread) { block.futures[strand.slot].waits[thread] = strand.wanted; });
  if (Observer* observer = gang.context.options.observer) {
    observer->on_wait_passed(gang.moment(block, strand.crew.set(), gang.stmt_of(strand)), signal);
  }
  resume(strand);
}

}  // namespace

void issue_to_future(const Step& step, int slot, ir::Engine engine, Time stamp) {
  FutureSlot& future = step.block.futures[slot];
  if (in_flight(step.gang, step.block, future, step.crew.set()) &&
      step.context.reporter.wants(codes::kOperationPending, step.location())) {
    Finding finding = never_waited(step.context, *future.last_issue, "its future is used again");
    finding.related.push_back(
        {step.location(), "used again by " + step.context.describe(step.moment())});
    step.context.reporter.add(std::move(finding));
  }
  future.last_issue = step.moment();
  if (engine == ir::Engine::Tma) {
    ++future.announced;
    return;
  }
  future.copies.resize(step.gang.threads);
  step.crew.set().each([&](int thread) { future.copies[thread] = stamp; });
}

void land_load(Gang& gang, Block& block, int slot) {
  const int64_t landed = ++block.futures[slot].landed;
  for (const auto& strand : block.strands) {
    if (strand->state == Strand::State::AwaitingLoad && strand->slot == slot &&
        strand->wanted <= landed) {
      pass(gang, block, *strand);
    }
  }
}

void execute(const Step& step, Strand& strand, const ir::WaitFuture& op) {
  const ir::Future& declared = step.kernel()[op.target.future];
  const int64_t index =
      narrow_to_first(step.block, strand, evaluate_for(step, op.target.slot, Use::Index));
  const auto checked = checked_slot(step, declared.name, index, declared.slots);
  if (!checked) return resume(strand);
  strand.slot = step.context.analysis.first_future_slot[op.target.future.index()] + *checked;
  FutureSlot& future = step.block.futures[strand.slot];
  if (op.engine == ir::Engine::Dma) {
    future.copies.resize(step.gang.threads);
    strand.crew.set().each([&](int thread) {
      Time& done = step.gang.clocks.copies_done(step.block.rank, thread);
      done = std::max(done, future.copies[thread]);
    });
    return resume(strand);
  }
  future.waits.resize(step.gang.threads);
  auto* waits = step.gang.scratch.take<Scalar>(strand.crew.size());
  for (int lane = 0; lane < strand.crew.size(); ++lane)
    waits[lane].integer = future.waits[strand.crew[lane]];
  strand.wanted = narrow_to_first(step.block, strand, {waits, nullptr, 1}) + 1;
  strand.state = Strand::State::AwaitingLoad;
  if (strand.wanted <= future.landed) pass(step.gang, step.block, strand);
}

void check_nothing_pending(Gang& gang, const Block& block) {
  for (const FutureSlot& future : block.futures) {
    if (!in_flight(gang, block, future, ThreadSet::range(0, gang.threads))) continue;
    gang.context.reporter.add(never_waited(gang.context, *future.last_issue, "its block ends"));
  }
}

}  // namespace croq::interp
