#include <algorithm>

#include "interp/execute/execute.h"
#include "support/codes/fault.h"

namespace croq::interp {
namespace {

bool in_flight(const ResidentBlocks& resident, const Block& block, const FutureSlot& slot,
               const ThreadSet& threads) {
  if (slot.announced > 0) {
    return slot.waits.empty() ||
           *std::max_element(slot.waits.begin(), slot.waits.end()) < slot.announced;
  }
  bool pending = false;
  if (slot.copies.empty()) return false;
  threads.each([&](int thread) {
    pending = pending || slot.copies[thread] > resident.clocks.copies_done(block.rank, thread);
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

void pass(ResidentBlocks& resident, Block& block, ConvergedThreads& converged) {
  Clock landed = resident.clocks.nothing();
  const int signal = resident.context.analysis.event_slots + converged.slot;
  landed[resident.clocks.signal_actor(block.rank, signal)] = converged.wanted;
  resident.clocks.acquire(block.rank, converged.active.set(), landed);
  converged.active.set().each(
      [&](int thread) { block.futures[converged.slot].waits[thread] = converged.wanted; });
  if (Observer* observer = resident.context.options.observer) {
    observer->on_wait_passed(
        resident.moment(block, converged.active.set(), resident.stmt_of(converged)), signal);
  }
  resume(converged);
}

}  // namespace

void issue_to_future(const Step& step, int slot, ir::Engine engine, Time stamp) {
  FutureSlot& future = step.block.futures[slot];
  if (in_flight(step.resident, step.block, future, step.active.set()) &&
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
  future.copies.resize(step.resident.threads);
  step.active.set().each([&](int thread) { future.copies[thread] = stamp; });
}

void land_load(ResidentBlocks& resident, Block& block, int slot) {
  const int64_t landed = ++block.futures[slot].landed;
  for (const auto& converged : block.converged_sets) {
    if (converged->state == ConvergedThreads::State::AwaitingLoad && converged->slot == slot &&
        converged->wanted <= landed) {
      pass(resident, block, *converged);
    }
  }
}

void execute(const Step& step, ConvergedThreads& converged, const ir::WaitFuture& op) {
  const ir::Future& declared = step.kernel()[op.target.future];
  const int64_t index =
      narrow_to_first(step.block, converged, evaluate_for(step, op.target.slot, Use::Index));
  const auto checked = checked_slot(step, declared.name, index, declared.slots);
  if (!checked) return resume(converged);
  converged.slot = step.context.analysis.first_future_slot[op.target.future.index()] + *checked;
  FutureSlot& future = step.block.futures[converged.slot];
  if (op.engine == ir::Engine::Dma) {
    future.copies.resize(step.resident.threads);
    converged.active.set().each([&](int thread) {
      Time& done = step.resident.clocks.copies_done(step.block.rank, thread);
      done = std::max(done, future.copies[thread]);
    });
    return resume(converged);
  }
  future.waits.resize(step.resident.threads);
  auto* waits = step.resident.scratch.take<Scalar>(converged.active.size());
  for (int lane = 0; lane < converged.active.size(); ++lane)
    waits[lane].integer = future.waits[converged.active[lane]];
  converged.wanted = narrow_to_first(step.block, converged, {waits, nullptr, 1}) + 1;
  converged.state = ConvergedThreads::State::AwaitingLoad;
  if (converged.wanted <= future.landed) pass(step.resident, step.block, converged);
}

void check_nothing_pending(ResidentBlocks& resident, const Block& block) {
  for (const FutureSlot& future : block.futures) {
    if (!in_flight(resident, block, future, ThreadSet::range(0, resident.threads))) continue;
    resident.context.reporter.add(
        never_waited(resident.context, *future.last_issue, "its block ends"));
  }
}

}  // namespace croq::interp
