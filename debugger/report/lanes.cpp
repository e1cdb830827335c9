#include "debugger/report/lanes.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ir/fragment_layout.h"
#include "support/text.h"

namespace croq::debugger {
namespace {

using interp::ThreadSet;

constexpr size_t kMaxBlocksShown = 2;
constexpr size_t kMaxThreadLanes = 12;
constexpr int64_t kMaxSlotLanes = 16;

/// Splits the parts along `threads`, unless that makes too many.
void refine(std::vector<ThreadSet>& parts, const ThreadSet& threads,
            size_t most = kMaxThreadLanes) {
  std::vector<ThreadSet> finer;
  for (const ThreadSet& part : parts) {
    for (const ThreadSet& piece : {part & threads, part - threads}) {
      if (!piece.empty()) finer.push_back(piece);
    }
  }
  if (finer.size() <= most) parts = std::move(finer);
}

std::vector<ThreadSet> split_by_role(Execution& execution, Tick until) {
  const Tick begin = execution.now();
  std::map<ir::StmtId, ThreadSet> roles;
  for (const ResidentId id = execution.resident_id();
       execution.resident_id() == id && !execution.ended() && execution.now() < until;
       execution.step()) {
    const Due& due = execution.due();
    if (due.converged == nullptr) continue;
    const ir::StmtId role =
        execution.lines().program()[execution.resident().stmt_of(*due.converged)].role;
    if (role) roles[role] = roles[role] | due.threads;
  }
  execution.seek(begin);
  const interp::ResidentBlocks& resident = execution.resident();
  std::vector<ThreadSet> parts = {ThreadSet::range(0, resident.threads)};
  for (const auto& [role, threads] : roles) refine(parts, threads);
  const int unit = ir::unit_size(resident.op->unit, resident.threads);
  for (int first = 0; unit > 1 && first < resident.threads; first += unit)
    refine(parts, ThreadSet::range(first, first + unit));
  return parts;
}

std::string block_name(Execution& execution, const interp::Block& block) {
  const ir::Kernel& kernel = execution.debuggee().kernel;
  std::vector<std::string> coordinates;
  for (size_t axis = 0; axis < block.index.size(); ++axis) {
    const ir::Variable& index = kernel[execution.resident().op->grid[axis].index];
    coordinates.push_back((index.hidden ? "" : index.name + " = ") +
                          std::to_string(block.index[axis]));
  }
  const uint32_t launch = execution.resident_id().launch;
  return (launch > 1 ? fmt::format("launch {}, block", launch) : "block") +
         (coordinates.empty() ? "" : " (" + joined(coordinates) + ")");
}

std::set<int> ranks_shown(Execution& execution, const std::optional<Incident>& incident) {
  std::set<int> ranks;
  if (incident && incident->race) {
    for (const interp::Access* access : {&incident->race->earlier, &incident->race->later}) {
      if (block_threads_of(*access).resident == execution.resident_id()) ranks.insert(access->rank);
    }
  }
  for (int rank = 0;
       rank < std::ssize(execution.resident().blocks) && ranks.size() < kMaxBlocksShown; ++rank)
    ranks.insert(rank);
  return ranks;
}

void add_buffer_lanes(const interp::Allocation& allocation, const ir::Buffer& buffer,
                      const std::string& block, ResidentLanes::Buffer& lanes, Timeline& timeline) {
  const bool ring = buffer.storage == ir::Storage::Shared && buffer.array_rank > 0 &&
                    allocation.size() > 0 && allocation.tensor.shape[0] <= kMaxSlotLanes &&
                    allocation.tensor.shape.size() > 1;
  const int64_t slots = ring ? allocation.tensor.shape[0] : 1;
  lanes = {timeline.lanes.size(), slots, std::max<int64_t>(allocation.size() / slots, 1)};
  for (int64_t slot = 0; slot < slots; ++slot) {
    timeline.lanes.push_back({Timeline::LaneKind::Buffer, block,
                              ring ? fmt::format("{}[{}]", buffer.name, slot) : buffer.name});
  }
}

}  // namespace

ResidentLanes add_lanes(Execution& execution, Tick until, const std::optional<Incident>& incident,
                        Timeline& timeline) {
  std::vector<ThreadSet> parts = split_by_role(execution, until);
  if (incident && incident->race) {
    refine(parts, incident->race->earlier.threads, SIZE_MAX);
    refine(parts, incident->race->later.threads, SIZE_MAX);
  }
  std::ranges::sort(parts, {}, &ThreadSet::first);
  const ir::Kernel& kernel = execution.debuggee().kernel;
  const interp::ResidentBlocks& resident = execution.resident();
  ResidentLanes lanes;
  for (const int rank : ranks_shown(execution, incident)) {
    const interp::Block& block = resident.blocks[rank];
    const std::string name = block_name(execution, block);
    for (const ThreadSet& part : parts) {
      lanes.threads.push_back({rank, part, timeline.lanes.size()});
      timeline.lanes.push_back({Timeline::LaneKind::Threads, name, interp::describe(part)});
    }
    for (const ir::BufferId id : kernel.buffers.ids()) {
      const bool shared = kernel[id].storage == ir::Storage::Shared && block.buffers[id.index()];
      const bool raced = incident && incident->buffer == id &&
                         (block.buffers[id.index()] || resident.context.globals[id.index()]);
      if (shared || raced)
        add_buffer_lanes(resident.allocation(block, id), kernel[id], name,
                         lanes.buffers[{rank, id}], timeline);
    }
    for (int signal = 0; signal < resident.context.analysis.event_slots; ++signal) {
      lanes.signals[{rank, signal}] = timeline.lanes.size();
      timeline.lanes.push_back(
          {Timeline::LaneKind::Signal, name, signal_name(resident.context, signal)});
    }
  }
  return lanes;
}

}  // namespace croq::debugger
