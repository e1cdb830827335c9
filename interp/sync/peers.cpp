// A block's shared memory exists only while the block runs. What a peer sends to it must therefore
// come after the block has set up the event, and before its last thread leaves.
#include <fmt/core.h>

#include <algorithm>

#include "interp/execute/execute.h"
#include "support/codes/fault.h"

namespace croq::interp {
namespace {

/// Whether one of the threads knows that the actor has got this far.
bool has_heard(const Clocks& clocks, int rank, const ThreadSet& threads, int actor, Time time) {
  return std::ranges::any_of(clocks.clock_groups(rank), [&](const ClockGroup& clock_group) {
    return clock_group.threads.meets(threads) && clock_group.clock[actor] >= time;
  });
}

void report(ResidentBlocks& resident, const Access& sent, const Block& receiver,
            std::string_view state) {
  Finding finding(codes::kPeerNotRunning, sent.location,
                  fmt::format("this {} can reach block {} of the cluster {}",
                              sent.agent == Agent::Signal ? "multicast" : "trigger",
                              receiver.rank % resident.op->cluster_size, state));
  finding.label = "sent by " + resident.context.describe(sent);
  finding.hint =
      "every block of a cluster must declare the event and stay until its peers are done; guard a "
      "block's work with an `if` instead of `yield`";
  resident.context.reporter.add(std::move(finding));
}

}  // namespace

void send_to_peer(const Step& step, Block& receiver, const Access& sent,
                  std::optional<int> event_slot) {
  const Clocks& clocks = step.resident.clocks;
  if (receiver.live.empty()) return report(step.resident, sent, receiver, "after it has ended");
  if (event_slot) {
    const std::optional<Moment>& setup = receiver.events[*event_slot].initialised;
    if (!setup ||
        !has_heard(clocks, sent.rank, sent.threads,
                   clocks.thread_actor(setup->rank, setup->threads.first()), setup->time)) {
      report(step.resident, sent, receiver, "before it has set up the event");
    }
  }
  std::erase_if(receiver.received, [&](const Access& older) {
    return older.rank == sent.rank && older.agent == sent.agent && older.signal == sent.signal &&
           older.threads == sent.threads;
  });
  receiver.received.push_back(sent);
}

void check_nothing_incoming(ResidentBlocks& resident, const Block& block) {
  const ThreadSet all = ThreadSet::range(0, resident.threads);
  for (const Access& sent : block.received) {
    bool over = true;
    sent.threads.each([&](int thread) {
      over = over && (sent.agent == Agent::Signal
                          ? has_heard(resident.clocks, block.rank, all, sent.signal, sent.phase)
                          : has_heard(resident.clocks, block.rank, all,
                                      resident.clocks.thread_actor(sent.rank, thread), sent.time));
    });
    if (!over) return report(resident, sent, block, "after it has ended");
  }
}

}  // namespace croq::interp
