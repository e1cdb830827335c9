// A block's shared memory exists only while the block runs. What a peer sends to it must therefore
// come after the block has set up the event, and before its last thread leaves.
#include <fmt/core.h>

#include <algorithm>

#include "interp/step.h"
#include "support/codes/fault.h"

namespace croq::interp {
namespace {

/// Whether one of the threads knows that the actor has got this far.
bool has_heard(const Clocks& clocks, int rank, const ThreadSet& threads, int actor, Time time) {
  return std::ranges::any_of(clocks.circles(rank), [&](const Circle& circle) {
    return circle.threads.meets(threads) && circle.clock[actor] >= time;
  });
}

void report(Gang& gang, const Access& sent, const Block& receiver, std::string_view state) {
  Finding finding(codes::kPeerNotRunning, sent.location,
                  fmt::format("this {} can reach block {} of the cluster {}",
                              sent.agent == Agent::Signal ? "multicast" : "trigger",
                              receiver.rank % gang.op->cluster_size, state));
  finding.label = "sent by " + gang.context.describe(sent);
  finding.hint =
      "every block of a cluster must declare the event and stay until its peers are done; guard a "
      "block's work with an `if` instead of `yield`";
  gang.context.reporter.add(std::move(finding));
}

}  // namespace

void send_to_peer(const Step& step, Block& receiver, const Access& sent,
                  std::optional<int> event_slot) {
  const Clocks& clocks = step.gang.clocks;
  if (receiver.live.empty()) return report(step.gang, sent, receiver, "after it has ended");
  if (event_slot) {
    const std::optional<Moment>& setup = receiver.events[*event_slot].initialised;
    if (!setup ||
        !has_heard(clocks, sent.rank, sent.threads,
                   clocks.thread_actor(setup->rank, setup->threads.first()), setup->time)) {
      report(step.gang, sent, receiver, "before it has set up the event");
    }
  }
  std::erase_if(receiver.received, [&](const Access& older) {
    return older.rank == sent.rank && older.agent == sent.agent && older.signal == sent.signal &&
           older.threads == sent.threads;
  });
  receiver.received.push_back(sent);
}

void check_nothing_incoming(Gang& gang, const Block& block) {
  const ThreadSet all = ThreadSet::range(0, gang.threads);
  for (const Access& sent : block.received) {
    bool over = true;
    sent.threads.each([&](int thread) {
      over = over && (sent.agent == Agent::Signal
                          ? has_heard(gang.clocks, block.rank, all, sent.signal, sent.phase)
                          : has_heard(gang.clocks, block.rank, all,
                                      gang.clocks.thread_actor(sent.rank, thread), sent.time));
    });
    if (!over) return report(gang, sent, block, "after it has ended");
  }
}

}  // namespace croq::interp
