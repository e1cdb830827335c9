#include "interp/wait_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/strong_components.hpp>

#include "interp/step.h"
#include "ir/walk.h"
#include "support/overloaded.h"

namespace croq::interp {
namespace {

using State = Strand::State;

/// Whether some of the strand's threads may yet execute the statement.
bool may_reach(Gang& gang, const Block& block, const Strand& strand, ir::StmtId stmt) {
  const Program& program = gang.context.analysis.program;
  const ir::StmtId loop = program[gang.stmt_of(strand)].outermost_loop;
  const bool ahead =
      program[stmt].begin > strand.pc || (loop && program[stmt].outermost_loop == loop);
  if (!ahead) return false;
  const ir::StmtId role = program[stmt].role;
  if (!role) return true;
  // A team always includes the member that it is seen from, so ask from outside the strand too.
  const ThreadSet others = ThreadSet::range(0, gang.threads) - strand.crew.set();
  return others.empty() || gang.role_of(block, stmt, others.first()).meets(strand.crew.set());
}

bool reaches_other_blocks(const ir::Stmt& stmt) {
  const auto* arrive = std::get_if<ir::Arrive>(&stmt.op);
  const auto* copy = std::get_if<ir::Copy>(&stmt.op);
  return (arrive != nullptr && arrive->cluster) || (copy != nullptr && copy->multicast);
}

void add_debts(Gang& gang, std::vector<Waiter>& graph, Waiter& waiter) {
  const Strand& strand = *waiter.strand;
  const bool at_barrier = strand.state == State::AtBarrier;
  if (!at_barrier && strand.state != State::AwaitingEvent && strand.state != State::AwaitingLoad)
    return;
  const std::vector<ir::StmtId> wanted =
      at_barrier ? std::vector<ir::StmtId>() : satisfiers(gang, strand);
  for (size_t nth = 0; nth < graph.size(); ++nth) {
    const Strand& other = *graph[nth].strand;
    const bool same_block = graph[nth].block == waiter.block;
    if (at_barrier) {
      const bool there = other.state == State::AtBarrier && other.team == strand.team;
      if (!there && (same_block || strand.scope > ir::Scope::Block) &&
          other.crew.set().meets(strand.team)) {
        waiter.debts.push_back({nth, {}});
      }
      continue;
    }
    const auto owed = std::find_if(wanted.begin(), wanted.end(), [&](ir::StmtId stmt) {
      // Waiting where the waiter does pays nothing more.
      if (other.state == strand.state && other.slot == strand.slot && other.arrived) return false;
      return (same_block || reaches_other_blocks(gang.context.kernel[stmt])) &&
             may_reach(gang, *graph[nth].block, other, stmt);
    });
    if (owed != wanted.end()) waiter.debts.push_back({nth, *owed});
  }
}

ir::FutureId future_of(const Context& context, int slot) {
  const std::vector<int>& firsts = context.analysis.first_future_slot;
  return ir::FutureId(std::upper_bound(firsts.begin(), firsts.end(), slot) - firsts.begin() - 1);
}

}  // namespace

std::vector<ir::StmtId> satisfiers(const Gang& gang, const Strand& strand) {
  const Context& context = gang.context;
  const bool load = strand.state == State::AwaitingLoad;
  const ir::EventId event = load ? ir::EventId() : event_of(context, strand.slot);
  const auto satisfies = Overloaded{
      [&](const ir::Copy& op) {
        return load && op.future && op.future->future == future_of(context, strand.slot);
      },
      [&](const ir::Arrive& op) { return op.target.event == event; },
      [&](const ir::WaitEvent& op) { return !op.phases && op.target.event == event; },
      [&](const ir::NamedBarrier&) { return !load && !event; }, [](const auto&) { return false; }};
  std::vector<ir::StmtId> found;
  ir::walk(context.kernel, gang.op != nullptr ? gang.op->body : context.kernel.body,
           [&](ir::StmtId id, const ir::Stmt& stmt) {
             if (std::visit(satisfies, stmt.op)) found.push_back(id);
           });
  return found;
}

std::vector<Waiter> wait_graph(Gang& gang) {
  std::vector<Waiter> graph;
  for (const Block& block : gang.blocks) {
    for (const auto& strand : block.strands) {
      if (strand->state != State::Finished) graph.push_back({&block, strand.get()});
    }
  }
  std::stable_sort(graph.begin(), graph.end(), [](const Waiter& left, const Waiter& right) {
    return std::pair(left.block, left.strand->pc) < std::pair(right.block, right.strand->pc);
  });
  for (Waiter& waiter : graph) add_debts(gang, graph, waiter);
  return graph;
}

std::vector<size_t> root_cause(const std::vector<Waiter>& graph) {
  boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS> waits_for(graph.size());
  for (size_t nth = 0; nth < graph.size(); ++nth) {
    for (const Waiter::Debt& debt : graph[nth].debts) boost::add_edge(nth, debt.debtor, waits_for);
  }
  std::vector<size_t> component(graph.size());
  boost::strong_components(waits_for, component.data());
  // Components are numbered as they are completed, so no edge leaves the first.
  std::vector<size_t> members;
  for (size_t nth = 0; nth < graph.size(); ++nth) {
    if (component[nth] == 0) members.push_back(nth);
  }
  return members;
}

std::string describe_wait(const Gang& gang, const Block& block, const Strand& strand) {
  const Context& context = gang.context;
  if (strand.state == State::AtBarrier) {
    ThreadSet missing = strand.team & block.live;
    for (const auto& other : block.strands) {
      if (other->state == State::AtBarrier && other->team == strand.team)
        missing = missing - other->crew.set();
    }
    return "waits at a barrier for " + (missing.empty() ? "other blocks" : describe(missing));
  }
  if (strand.state == State::AwaitingLoad) {
    return fmt::format("waits for load {} of `{}`, which has not been issued", strand.wanted,
                       context.kernel[future_of(context, strand.slot)].name);
  }
  if (strand.state != State::AwaitingEvent) return "can run";
  const EventSlot& slot = block.events[strand.slot];
  std::string text =
      fmt::format("waits for phase {} of `{}`, which has {} of {} arrivals", slot.finished + 1,
                  slot_name(context, strand.slot), slot.arrivals, slot.count);
  if (slot.missing_bytes != 0) text += fmt::format(" and lacks {} bytes", slot.missing_bytes);
  return text;
}

}  // namespace croq::interp
