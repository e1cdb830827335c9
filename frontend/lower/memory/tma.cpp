#include <fmt/core.h>

#include <algorithm>

#include "frontend/lower/concurrency/events.h"
#include "frontend/lower/concurrency/futures.h"
#include "frontend/lower/memory/tiles.h"
#include "frontend/lower/memory/transfers.h"
#include "frontend/lower/scalar/expressions.h"
#include "frontend/lower/scalar/scalars.h"
#include "ir/print.h"

namespace croq::frontend {
namespace {

using ir::Op;
using ir::Origin;
using ir::Scope;
using ir::Storage;

/// Whether it is a load.
bool check_direction(Context& cx, const Move& move) {
  const Storage from = buffer_of(cx, move.source).storage;
  const Storage to = buffer_of(cx, move.destination).storage;
  const bool loads = from == Storage::Global && to == Storage::Shared;
  const ast::Transfer& transfer = move.syntax;
  const bool only_loads =
      transfer.kind == ast::TransferKind::Load || transfer.multicast || transfer.event;
  if (loads || (from == Storage::Shared && to == Storage::Global && !only_loads)) return loads;
  cx.fail(
      codes::kTransferDirection, cx.place.location,
      fmt::format("this TMA operation cannot go from {} to {} memory", name_of(from), name_of(to)),
      "a load goes from global to shared memory, and a plain `tma.copy` also back");
}

void check_box_row(Context& cx, const ir::Axis& inner, ExprId extent, int element_bytes,
                   int swizzle) {
  cx.require(cx.build.wide(Op::Equal, inner.stride, cx.build.integer(1)), codes::kTmaAlignment,
             "the last dimension of a TMA tile has the stride {}", {inner.stride},
             "TMA moves contiguous rows; use `dma` for a strided view");
  const ExprId bytes = arithmetic(cx, Op::Mul, extent, element_bytes);
  cx.require(divides(cx, cx.build.integer(ir::kTmaAlignment / element_bytes), extent),
             codes::kTmaAlignment, "a row of the TMA box has {} bytes, which is no multiple of 16",
             {bytes}, "widen the tile's last dimension, or use `dma`");
  if (swizzle == 0) return;
  const ExprId width = cx.build.integer(swizzle);
  const ExprId narrow = cx.build.wide(Op::LessEqual, bytes, width);
  cx.require(cx.build.binary(Op::Or, narrow, divides(cx, width, bytes)), codes::kTmaSwizzle,
             "a row of the TMA box has {} bytes, which does not fit a swizzle of {}",
             {bytes, width}, "make the row as wide as the swizzle, or a multiple of it");
}

/// The rules of a tensor map, whose breach the driver reports only as "invalid argument".
void check_box(Context& cx, const ir::View& global, int swizzle) {
  const int element_bytes = ir::byte_size(cx.kernel[global.buffer].type);
  if (global.axes.size() > ir::kMaxTmaRank) {
    cx.fail(codes::kTmaBox, cx.place.location,
            fmt::format("TMA addresses at most {} dimensions, not {}", ir::kMaxTmaRank,
                        global.axes.size()),
            "merge dimensions with `.span_as(...)`");
  }
  for (const ir::Axis& axis : global.axes) {
    const ExprId extent = cx.know.on_host(axis.extent);
    if (!extent) {
      cx.fail(codes::kTmaBox, cx.place.location,
              fmt::format("the TMA box has the extent `{}`, which is not known before the launch",
                          cx.text(axis.extent)),
              "use the full tile: TMA clips at the tensor's edge by itself");
    }
    // A swizzled row is moved as several panels, each a box of its own.
    const bool is_last = &axis == &global.axes.back();
    if (!is_last || swizzle == 0) {
      cx.require(cx.build.wide(Op::LessEqual, extent, cx.build.integer(ir::kMaxTmaBoxExtent)),
                 codes::kTmaBox, "the TMA box has the extent {}, but the hardware allows 256",
                 {extent}, "split the transfer");
    }
    if (is_last) check_box_row(cx, axis, extent, element_bytes, swizzle);
  }
  for (size_t d = global.axes.size() - 1; d-- > 0;) {
    const ir::Axis& axis = global.axes[d];
    if (cx.literal(axis.size) == 1) continue;
    const bool dense = global.frame != ir::Frame::Strided;
    const ExprId stride =
        dense && d + 2 == global.axes.size() ? global.axes.back().size : axis.stride;
    cx.require(divides(cx, cx.build.integer(ir::kTmaAlignment / element_bytes), stride),
               codes::kTmaAlignment,
               "rows of `" + cx.kernel[global.buffer].name +
                   "` are {} bytes apart, but TMA needs a multiple of 16",
               {cx.build.wide(Op::Mul, stride, cx.build.integer(element_bytes))},
               "pad the tensor's last dimension, or use `dma`");
    if (dense) break;
  }
}

/// A barrier expects the destination's bytes, and gets the source's.
void check_bytes(Context& cx, const Move& move) {
  const ExprIds given = shape_of(move.source);
  const ExprIds expected = shape_of(move.destination);
  for (size_t d = 0; d < given.size(); ++d) {
    if (cx.know.equal(given[d], expected[d])) continue;
    want_extent(cx, given[d], expected[d], codes::kShortTmaLoad);
    cx.require(cx.build.wide(Op::Equal, given[d], expected[d]), codes::kShortTmaLoad,
               "this load delivers {} elements along a dimension, but its destination waits for {}",
               {given[d], expected[d]},
               "give both sides one shape; TMA fills past the tensor's edge with zeros");
  }
}

void read_hints(Context& cx, Move& move) {
  const ast::Transfer& transfer = move.syntax;
  move.copy.eviction = transfer.eviction;
  move.copy.multicast = transfer.multicast && cx.launch->launch.cluster_size > 1;
  cx.launch->reaches_peers = cx.launch->reaches_peers || move.copy.multicast;
  if (!transfer.promotion) return;
  const int64_t bytes = constant_of(cx, *transfer.promotion, "a promotion");
  if (std::ranges::count(ir::kTmaPromotionBytes, bytes) == 0) {
    cx.fail(codes::kTransferOption, transfer.promotion->location,
            fmt::format("there is no promotion of {} bytes", bytes),
            "the sizes are 64, 128 and 256");
  }
  move.copy.promotion_bytes = static_cast<int>(bytes);
}

/// The unit of which one thread issues the transfer.
Scope issuing_scope(const Context& cx, const Move& move, bool completes_on_event) {
  const bool by_unit =
      cx.place.in_role && (completes_on_event || move.agreement.control < Scope::Block);
  return std::min(move.agreement.operands, by_unit ? cx.place.unit : Scope::Block);
}

void issue(Context& cx, const Move& move, Scope scope) {
  ir::StmtId copy;
  ir::If guard{is_leader(cx, scope), cx.region([&] { copy = emit_copies(cx, move); })};
  const ir::StmtId id = cx.emit(std::move(guard));
  cx.transfers.push_back({&move.syntax, id, copy});
  if (move.handle) cx.handles[*move.handle].issue.guard = id;
}

void lower_load(Context& cx, Move& move) {
  const ast::Transfer& transfer = move.syntax;
  if (move.handle) cx.handles[*move.handle].issue.is_tma_load = true;
  if (transfer.event) move.copy.event = completion_slot(cx, *transfer.event);
  if (transfer.event || cx.facts.bound_loads.contains(&transfer)) {
    return issue(cx, move, issuing_scope(cx, move, true));
  }
  const Scope scope = issuing_scope(cx, move, false);
  cx.hazard(Hazard::TmaIssuer,
            cx.place.in_role && cx.place.unit == Scope::Warpgroup && !cx.legacy());
  if (scope == Scope::Thread) throw NotModelled{"a TMA load with a future for each thread"};
  if (transfer.async) {
    split_slots(cx, *move.handle, scope);
    move.copy.future = slot_of(cx, *move.handle);
    return issue(cx, move, scope);
  }
  const int slots = static_cast<int>(split_by_unit(cx.block_threads(), scope).size());
  const ir::FutureId future = cx.kernel.futures.add(
      {buffer_of(cx, move.destination).name + "_load", slots, cx.place.location});
  cx.launch->launch.futures.push_back(future);
  move.copy.future = {future, slots == 1 ? cx.build.integer(0) : unit_number(cx, scope)};
  const Scope meeting = meeting_scope(cx, move);
  cx.order(meeting, Origin::Added);
  issue(cx, move, scope);
  cx.emit(ir::WaitFuture{*move.copy.future, ir::Engine::Tma});
  cx.order(meeting, cx.legacy() ? Origin::Implicit : Origin::Added);
}

void lower_store(Context& cx, const Move& move, int swizzle) {
  const ir::Buffer& tile = buffer_of(cx, move.source);
  if (swizzle != tile.swizzle) {
    cx.report(codes::kSwizzleMismatch, cx.place.location,
              fmt::format("`{}` is stored with a swizzle of {} bytes, but was written with {}; "
                          "Choreo scrambles it",
                          tile.name, swizzle, tile.swizzle),
              "use the swizzle that filled the buffer; `mma.store` and elements use none");
  }
  if (move.handle) cx.groups[cx.handles[*move.handle].group].may_be_in_flight = false;
  const auto axes =
      std::span(move.source.view().axes)
          .subspan(move.source.view().frame == ir::Frame::Direct ? tile.array_rank : 0);
  const auto starts_inside = [&](const ir::Axis& axis) { return cx.literal(axis.origin) != 0; };
  cx.hazard(Hazard::StoreOffset, !cx.legacy() && std::ranges::any_of(axes, starts_inside));
  cx.hazard(Hazard::AsyncTmaStore, move.syntax.async);
  const Scope meeting = meeting_scope(cx, move);
  cx.order(meeting, Origin::Implicit);
  issue(cx, move, issuing_scope(cx, move, false));
  cx.order(meeting, Origin::Added);
}

}  // namespace

void lower_tma(Context& cx, Move& move) {
  cx.need_launch("`tma`");
  const bool loads = check_direction(cx, move);
  if (!cx.target().has_tma && cx.target().vendor == ir::Vendor::Nvidia) {
    cx.fail(codes::kArchitecture, cx.place.location, fmt::format("{} has no TMA", cx.target().name),
            "use `dma`, or `--arch sm_90a`");
  }
  const int swizzle = swizzle_width(cx, move.syntax.swizzle);
  read_hints(cx, move);
  move.copy.participants = {Scope::Thread};
  cx.hazard(Hazard::TileStep, move.source.stepped || move.destination.stepped);
  cx.hazard(Hazard::ClusterStart, move.copy.multicast);
  // Choreo leaves it to thread 0, unless the role is one thread.
  const bool lacks_issuer = !cx.place.threads[0] && cx.place.threads.count() > 1;
  cx.hazard(Hazard::TmaIssuer, cx.place.in_role ? cx.place.unit == Scope::Block && lacks_issuer
                                                : move.agreement.operands < Scope::Block);
  if (loads) {
    check_bytes(cx, move);
    if (swizzle != 0) set_swizzle(cx, move.destination, swizzle);
  }
  for (const ir::View& view : (loads ? move.source : move.destination).cases)
    check_box(cx, view, swizzle);
  loads ? lower_load(cx, move) : lower_store(cx, move, swizzle);
}

}  // namespace croq::frontend
