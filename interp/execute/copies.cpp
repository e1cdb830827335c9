// Fills and copies of tiles. Data moves when a copy is issued; whether anyone could have seen it
// sooner or later is the race detector's to say.
#include <fmt/core.h>

#include "interp/execute/tile.h"
#include "support/codes/fault.h"

namespace croq::interp {
namespace {

/// With one more axis, over the copies of each element that a one-dimensional fragment has.
Tile with_copies(Tile tile, int copies) {
  tile.axes.push_back({copies, tile.allocation->copies > 1 ? 1 : 0, 0, copies});
  return tile;
}

struct CopyPlan {
  Tile destination;
  /// In the destination's indices: what is read, and what the source's extents cover.
  Tile source;
  Tile covered;
  int64_t source_bytes = 0;
  Scalar padding;
  Taint padding_taint = kClean;

  Written written(const ir::Copy& op) const { return {op.inputs, &source, op.fill, padding}; }
};

/// What the participants fill a tile with. Any thread may write any element, so all must agree.
std::pair<Scalar, Taint> fill_value(const Step& step, ir::ExprId id, const Allocation& target) {
  const Lanes value = evaluate(step, id);
  if (step.active.size() > 1 && target.watched && !knows_value(step, id, target))
    step.context.races.excuses.uncompared.insert(target.buffer);
  for (int lane = 1; target.watched && !value.uniform() && lane < step.active.size(); ++lane) {
    if (!knows_value(step, id, target) || value.integer(lane) == value.integer(0)) continue;
    Finding finding(codes::kRaceThreads, step.location(),
                    fmt::format("the threads that fill `{}` have different values", target.name));
    finding.label = fmt::format("{} differs from {}", step.describe(lane), step.describe(0));
    finding.hint = "fill it with a value that is the same in every thread";
    step.context.reporter.add(std::move(finding));
    break;
  }
  return {value[0], step.context.reporter.is_overflow(value.taint(0)) ? kClean : value.taint(0)};
}

CopyPlan plan_copy(const Step& step, const ir::Copy& op) {
  CopyPlan plan{resolve(step, op.destination, op.destination_edge)};
  const Tile given = resolve(step, op.source, ir::Edge::Clip);
  plan.source_bytes = given.full_size() * given.allocation->element_bytes();
  plan.source = given;
  plan.covered = plan.destination;
  Tile needed = given;
  for (size_t d = 0; d < given.axes.size(); ++d) {
    const size_t from = op.permutation.empty() ? d : op.permutation[d];
    const int64_t pad =
        op.padding.empty() ? 0 : evaluate_for(step, op.padding[d], Use::Index).integer(0);
    Tile::Axis& axis = plan.source.axes[d] = given.axes[from];
    plan.source.base -= pad * axis.stride;
    axis.begin += pad;
    axis.end += pad;
    Tile::Axis& covered = plan.covered.axes[d];
    covered.begin = std::max(covered.begin, pad);
    covered.end = std::min(covered.end, pad + axis.extent);
    Tile::Axis& read = needed.axes[from];
    read.extent = std::clamp<int64_t>(covered.extent - pad, 0, read.extent);
    read.end = std::min(read.end, read.extent);
  }
  if (op.source_edge == ir::Edge::Fault) check_inside(step, needed);
  plan.source.restrict_to(plan.destination);
  if (op.fill) {
    std::tie(plan.padding, plan.padding_taint) =
        fill_value(step, op.fill, *plan.destination.allocation);
  }
  check_overlap(step, plan.source, plan.destination);
  return plan;
}

void move_data(const Step& step, const ir::Copy& op, const CopyPlan& plan) {
  Tile written = plan.destination;
  written.restrict_to(plan.source);
  bool complete = !written.missed;
  for (size_t d = 0; d < written.axes.size(); ++d) {
    const Tile::Axis& all = plan.destination.axes[d];
    complete = complete && written.axes[d].begin == all.begin && written.axes[d].end == all.end;
  }
  if (!complete) {
    if (op.fill) fill(plan.destination, plan.padding, plan.padding_taint);
    fill(op.fill ? plan.covered : plan.destination, {}, kClean);
  }
  transfer(step, plan.source, written);
}

/// The slot of the copy's future or event; none if its index is a fault.
std::optional<int> completion_slot(const Step& step, const ir::Copy& op) {
  const Analysis& analysis = step.context.analysis;
  const int64_t index =
      evaluate_for(step, op.event ? op.event->slot : op.future->slot, Use::Index).integer(0);
  if (op.event) {
    const ir::Event& event = step.kernel()[op.event->event];
    const auto slot = checked_slot(step, event.name, index, event.slots);
    return slot ? std::optional(analysis.first_event_slot[op.event->event.index()] + *slot) : slot;
  }
  const ir::Future& future = step.kernel()[op.future->future];
  const auto slot = checked_slot(step, future.name, index, future.slots);
  return slot ? std::optional(analysis.first_future_slot[op.future->future.index()] + *slot) : slot;
}

void land(const Step& step, const ir::Copy& op, const CopyPlan& plan, int slot, Block& receiver) {
  move_data(step, op, plan);
  if (!op.event) return land_load(step.resident, receiver, slot);
  const int64_t expected =
      plan.destination.full_size() * plan.destination.allocation->element_bytes();
  if (plan.source_bytes < expected) receiver.events[slot].short_load = step.moment();
  add_missing_bytes(step.resident, receiver, slot, -std::min(plan.source_bytes, expected));
}

/// Sends a TMA load to one block, which for a multicast need not be the issuer's.
void deliver_load(const Step& step, const ir::Copy& op, CopyPlan plan, int slot, Block& receiver) {
  ResidentBlocks& resident = step.resident;
  plan.destination.allocation = plan.covered.allocation =
      &resident.allocation(receiver, step.kernel()[op.destination].buffer);
  Access access = make_access(step, AccessKind::Read, Agent::Signal);
  if (op.event) {
    const EventSlot& event = receiver.events[slot];
    access.signal = resident.clocks.signal_actor(receiver.rank, slot);
    access.phase = event.stamp_base + event.finished + 1;
  } else {
    access.signal =
        resident.clocks.signal_actor(receiver.rank, step.context.analysis.event_slots + slot);
    access.phase = receiver.futures[slot].landed + 1;
  }
  touch(step, plan.source, access);
  access.kind = AccessKind::Write;
  const Written written = plan.written(op);
  touch(step, plan.destination, access, &written);
  if (&receiver != &step.block)
    send_to_peer(step, receiver, access, op.event ? std::optional(slot) : std::nullopt);
  complete_unless_held(
      step, access, [&op, plan = std::move(plan), slot, rank = receiver.rank](const Step& issue) {
        land(issue, op, plan, slot, issue.resident.blocks[rank]);
      });
}

void tma_load(const Step& step, const ir::Copy& op, const CopyPlan& plan) {
  const auto slot = completion_slot(step, op);
  if (!slot) return;
  if (op.event) {
    const Tile& tile = plan.destination;
    add_missing_bytes(step.resident, step.block, *slot,
                      tile.full_size() * tile.allocation->element_bytes());
  } else {
    issue_to_future(step, *slot, ir::Engine::Tma, 0);
  }
  const size_t receivers = op.multicast ? step.resident.op->cluster_size : 1;
  if (step.block.rank % receivers != 0) return;
  const size_t end = std::min(step.block.rank + receivers, step.resident.blocks.size());
  for (size_t rank = step.block.rank; rank < end; ++rank) {
    deliver_load(step, op, plan, *slot, step.resident.blocks[rank]);
  }
}

}  // namespace

CopiedTiles copied_tiles(const Step& step, const ir::Copy& op) {
  const CopyPlan plan = plan_copy(step, op);
  CopiedTiles tiles{plan.destination, plan.source, plan.destination};
  tiles.to.restrict_to(plan.source);
  return tiles;
}

void execute(const Step& step, const ir::Fill& op) {
  Tile tile = resolve(step, op.destination, ir::Edge::Fault);
  if (tile.allocation->copies > 1) tile = with_copies(tile, tile.allocation->copies);
  const auto [value, taint] = fill_value(step, op.value, *tile.allocation);
  const Written written{op.inputs, nullptr, op.value, value};
  touch(step, tile, make_access(step, AccessKind::Write, Agent::Participants), &written);
  fill(tile, value, taint);
}

void execute(const Step& step, const ir::Copy& op) {
  CopyPlan plan = plan_copy(step, op);
  const bool tma = op.engine == ir::Engine::Tma;
  if (tma && (op.future || op.event)) return tma_load(step, op, plan);
  Access access = make_access(step, AccessKind::Read, Agent::Participants);
  if (op.future) {
    access.agent = Agent::AsyncCopy;
    access.time = step.resident.clocks.tick();
    if (const auto slot = completion_slot(step, op))
      issue_to_future(step, *slot, op.engine, access.time);
  }
  touch(step, plan.source, access);
  access.kind = AccessKind::Write;
  if (tma) access.agent = Agent::Launch;
  const Written written = plan.written(op);
  touch(step, plan.destination, access, &written);
  if (!op.future) return move_data(step, op, plan);
  complete_unless_held(step, access, [&op, plan = std::move(plan)](const Step& issue) {
    move_data(issue, op, plan);
  });
}

void execute(const Step& step, const ir::MoveFragment& op) {
  Tile from = resolve(step, op.source, ir::Edge::Fault);
  Tile to = resolve(step, op.destination, op.destination_edge);
  if (op.transposed && from.axes.size() == 2) std::swap(from.axes[0], from.axes[1]);
  if (const int copies = to.allocation->copies; copies > 1) {
    from = with_copies(from, copies);
    to = with_copies(to, copies);
  }
  // What lies outside a faulty source reads as zero, so that one mistake gives one finding.
  if (!from.whole()) fill(to, {}, kClean);
  from.restrict_to(to);
  to.restrict_to(from);
  check_overlap(step, from, to);
  const Written written{op.inputs, &from};
  touch(step, from, make_access(step, AccessKind::Read, Agent::Participants));
  touch(step, to, make_access(step, AccessKind::Write, Agent::Participants), &written);
  transfer(step, from, to);
}

}  // namespace croq::interp
