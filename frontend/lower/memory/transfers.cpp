#include "frontend/lower/memory/transfers.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/lower/concurrency/events.h"
#include "frontend/lower/concurrency/futures.h"
#include "frontend/lower/memory/tiles.h"
#include "frontend/lower/scalar/expressions.h"
#include "frontend/lower/scalar/scalars.h"
#include "frontend/lower/statements.h"
#include "ir/print.h"

namespace croq::frontend {
namespace {

using ast::TransferKind;
using ir::Op;
using ir::Origin;
using ir::Scope;
using ir::Storage;

void check_options(Context& cx, const ast::Transfer& transfer) {
  const auto refuse = [&](std::string message, std::string hint) {
    cx.fail(codes::kTransferOption, cx.place.location, std::move(message), std::move(hint));
  };
  const bool tma = transfer.engine == ir::Engine::Tma;
  if (!tma && transfer.kind == TransferKind::Load)
    refuse("`.load` belongs to `tma`", "write `dma.copy`");
  if (!tma && (transfer.multicast || transfer.promotion)) {
    refuse("`.multicast` and `.promote` belong to `tma`", "use `tma`, or drop the modifier");
  }
  if (transfer.eviction != ir::Eviction::Normal && transfer.kind != TransferKind::Load) {
    refuse("an eviction hint belongs to `tma.load`", "write `tma.load`");
  }
  if (tma && transfer.kind > TransferKind::Load)
    refuse("TMA neither pads nor transposes", "use `dma`");
  if (transfer.async && !transfer.future && !transfer.event) {
    cx.fail(codes::kFutureMisuse, cx.place.location,
            "this asynchronous transfer has no future, so nothing can wait for it",
            "write `f = ...;` and later `wait f;`");
  }
  if (transfer.sparse) throw NotModelled{"a sparse transfer"};
}

ExprIds transposed_shape(Context& cx, Move& move, const ExprIds& shape) {
  ExprIds result;
  std::vector<int>& permutation = move.copy.permutation;
  for (const ast::Expr& argument : move.syntax.arguments) {
    const int64_t axis = constant_of(cx, argument, "a dimension's number");
    if (axis < 0 || axis >= shape.size() || std::ranges::count(permutation, axis) > 0) break;
    permutation.push_back(static_cast<int>(axis));
    result.push_back(shape[axis]);
  }
  if (result.size() != shape.size() || move.syntax.arguments.size() != shape.size()) {
    cx.fail(codes::kRankMismatch, cx.place.location,
            fmt::format("`transp` must name each dimension of the source {} once", cx.text(shape)),
            "result dimension `i` is source dimension `p[i]`, counted from 0");
  }
  return result;
}

ExprIds padded_shape(Context& cx, Move& move, ExprIds shape) {
  const ast::Exprs& arguments = move.syntax.arguments;
  if (arguments.size() != 4) {
    cx.fail(codes::kArgumentCount, cx.place.location,
            fmt::format("`pad` takes 4 arguments, not {}", arguments.size()),
            "write `pad<{low}, {high}, {between}, value>`");
  }
  std::vector<ExprIds> amounts;
  for (const ast::Expr& argument : std::span(arguments).first(3)) {
    amounts.push_back(values_of(integers_of(cx, std::span(&argument, 1))));
    if (amounts.back().size() == shape.size()) continue;
    cx.fail(codes::kRankMismatch, argument.location,
            fmt::format("`pad` has {} amounts for a source of shape {}", amounts.back().size(),
                        cx.text(shape)),
            "give one for each dimension");
  }
  for (size_t d = 0; d < shape.size(); ++d) {
    if (cx.literal(amounts[2][d]) != 0) {
      cx.fail(codes::kTransferOption, arguments[2].location,
              fmt::format("padding between elements must be 0, not {}", cx.text(amounts[2][d])),
              "store through a strided view instead");
    }
    for (const int side : {0, 1}) {
      amounts[side][d] = cx.settle(amounts[side][d]);
      cx.require(cx.build.wide(Op::LessEqual, cx.build.integer(0), amounts[side][d]),
                 codes::kEmptyExtent, "the padding is {}", {amounts[side][d]},
                 "it cannot be negative");
      shape[d] = arithmetic(cx, Op::Add, shape[d], amounts[side][d], cx.place.location);
    }
  }
  move.copy.padding = amounts[0];
  const ExprId value = scalar_of(cx, arguments[3]).value;
  move.copy.fill = convert_implicitly(cx, value, buffer_of(cx, move.source).type);
  return shape;
}

/// Lets a plain copy join tiles whose ranks differ only by dimensions of extent 1.
void match_ranks(Context& cx, Move& move, ExprIds& shape) {
  const size_t rank = shape_of(move.destination).size();
  if (move.syntax.kind <= TransferKind::Load && rank != shape.size()) {
    squeeze(cx, rank < shape.size() ? move.source : move.destination,
            rank < shape.size() ? shape.size() - rank : rank - shape.size());
    shape = shape_of(move.source);
  }
  if (shape_of(move.destination).size() == shape.size()) return;
  cx.fail(codes::kRankMismatch, cx.place.location,
          fmt::format("the transfer delivers the shape {} to a destination of shape {}",
                      cx.text(shape), cx.text(shape_of(move.destination))),
          "reshape one side with `.span_as(...)`");
}

void match_destination(Context& cx, Move& move, ExprIds shape) {
  const ir::Buffer& from = buffer_of(cx, move.source);
  const ir::Buffer& to = buffer_of(cx, move.destination);
  if (from.type != to.type) {
    cx.fail(codes::kTypeMismatch, cx.place.location,
            fmt::format("a transfer cannot turn the {} of `{}` into the {} of `{}`",
                        name_of(from.type), from.name, name_of(to.type), to.name),
            "convert element by element");
  }
  match_ranks(cx, move, shape);
  const ExprIds room = shape_of(move.destination);
  for (size_t d = 0; d < shape.size(); ++d) {
    if (cx.literal(cx.build.wide(Op::LessEqual, shape[d], room[d])) != 0 || cx.place.unreachable)
      continue;
    cx.fail(codes::kShapeMismatch, cx.place.location,
            fmt::format("the transfer delivers the shape {}, which does not fit the destination {}",
                        cx.text(shape), cx.text(room)),
            "take a tile of the source with `.subspan` or `.chunkat`");
  }
  // A load zeroes the rest of its destination; anything else leaves the rest alone.
  if (from.storage == Storage::Global && to.storage != Storage::Global) return;
  for (ir::View& view : move.destination.cases) {
    const std::vector<ir::Axis*> axes = visible_axes(view);
    for (size_t d = 0; d < axes.size(); ++d) {
      if (move.syntax.engine == ir::Engine::Tma)
        want_extent(cx, room[d], shape[d], codes::kUnevenChunks);
      if (cx.know.equal(shape[d], room[d]) || cx.range(shape[d]).low >= cx.range(room[d]).high)
        continue;
      axes[d]->extent = arithmetic(cx, Op::Min, room[d], shape[d], cx.place.location);
    }
  }
}

void find_destination(Context& cx, Move& move) {
  const ast::Transfer& transfer = move.syntax;
  ExprIds shape = shape_of(move.source);
  if (transfer.kind == TransferKind::Transpose) shape = transposed_shape(cx, move, shape);
  if (transfer.kind == TransferKind::Pad) shape = padded_shape(cx, move, shape);
  if (transfer.destination) move.destination = tile_of(cx, *transfer.destination);
  if (transfer.future) move.handle = handle_for(cx, transfer);
  if (transfer.destination) {
    if (move.handle) aim(cx, *move.handle, move.destination);
    return match_destination(cx, move, std::move(shape));
  }
  const ir::Buffer& from = buffer_of(cx, move.source);
  move.destination =
      allocate_destination(cx, move.handle,
                           {.name = transfer.future ? transfer.future->text : from.name + "_copy",
                            .type = from.type,
                            .storage = *transfer.new_storage,
                            .shape = std::move(shape),
                            .location = cx.place.location});
}

void note_dma_hazards(Context& cx, const Move& move, bool is_private) {
  const Storage from = buffer_of(cx, move.source).storage;
  const Storage to = buffer_of(cx, move.destination).storage;
  const bool async_refused =
      from == Storage::Shared || (from == Storage::Global && to == Storage::Local);
  cx.hazard(Hazard::DmaDirection, (from == Storage::Global && to == Storage::Global) ||
                                      (move.syntax.async && async_refused));
  // A role of whole warpgroups, and in the legacy dialect any asynchronous copy, gets every share.
  const bool whole_units = cx.launch->has_async_roles && cx.place.unit == Scope::Warpgroup &&
                           !cx.participants(Scope::Warpgroup).mask;
  const bool lacks_threads =
      move.agreement.control < Scope::Block || (cx.participants().mask && !whole_units);
  cx.hazard(Hazard::PartialCopy, !is_private && !(cx.legacy() && move.syntax.async) &&
                                     (move.agreement.operands < Scope::Block || lacks_threads));
}

void lower_dma(Context& cx, Move& move) {
  const bool is_private = buffer_of(cx, move.source).storage == Storage::Local ||
                          buffer_of(cx, move.destination).storage == Storage::Local;
  const int swizzle = swizzle_width(cx, move.syntax.swizzle);
  if (!cx.launch) {
    move.copy.participants = {Scope::Thread};
    if (move.handle) cx.groups[cx.handles[*move.handle].group].may_be_in_flight = false;
    emit_copies(cx, move);
    return;
  }
  cx.need_launch("a transfer");
  // Without a warpgroup MMA to read it, a `dma` lays its data out plainly.
  if (swizzle != 0 && cx.launch->known.mma_owner == Scope::Warpgroup)
    set_swizzle(cx, move.destination, swizzle);
  const Scope sharing = std::min(move.agreement.operands, move.agreement.control);
  move.copy.participants = cx.participants(is_private ? Scope::Thread : sharing);
  note_dma_hazards(cx, move, is_private);
  const Scope meeting = meeting_scope(cx, move);
  if (move.syntax.event) {
    // Each thread finishes its share before it can arrive on the event.
    completion_slot(cx, *move.syntax.event);
  } else if (move.syntax.async) {
    move.copy.future = slot_of(cx, *move.handle);
    HandleGroup& group = cx.groups[cx.handles[*move.handle].group];
    const bool at_block_level = cx.place.level == ast::Level::Block && !cx.legacy();
    group.meeting = is_private && !at_block_level ? Scope::Thread : meeting;
    group.meeting_origin = at_block_level ? Origin::Implicit : Origin::Added;
  } else if (!is_private) {
    cx.order(meeting, Origin::Added);
  }
  const ir::StmtId copy = emit_copies(cx, move);
  if (!is_private) cx.transfers.push_back({&move.syntax, copy, copy});
  if (!move.syntax.async) cx.order(meeting, Origin::Implicit);
}

ir::Edge edge_of(const Context& cx, const Tile& tile) {
  return buffer_of(cx, tile).storage == Storage::Global ? ir::Edge::Clip : ir::Edge::Fault;
}

}  // namespace

ir::StmtId emit_copies(Context& cx, const Move& move) {
  ir::StmtId first;
  for_each_case(cx, move.source, [&](ir::ViewId source) {
    for_each_case(cx, move.destination, [&](ir::ViewId destination) {
      ir::Copy copy = move.copy;
      copy.source = source;
      copy.destination = destination;
      const ir::StmtId id = cx.emit(std::move(copy));
      if (!first) first = id;
    });
  });
  return first;
}

Scope meeting_scope(const Context& cx, const Move& move) {
  const bool own_tile = move.agreement.operands == Scope::Warpgroup;
  return cx.legacy() && cx.launch->has_async_roles && own_tile ? Scope::Warpgroup : Scope::Block;
}

int swizzle_width(Context& cx, const std::optional<ast::Expr>& width) {
  if (!width) return 0;
  const int64_t bytes = constant_of(cx, *width, "a swizzle's width");
  if (std::ranges::count(ir::kSwizzleBytes, bytes) == 0) {
    cx.fail(codes::kTransferOption, width->location,
            fmt::format("there is no swizzle of {} bytes", bytes), "the widths are 32, 64 and 128");
  }
  return static_cast<int>(bytes);
}

void set_swizzle(Context& cx, const Tile& tile, int width) {
  for (const ir::View& view : tile.cases) {
    ir::Buffer& buffer = cx.kernel.buffers[view.buffer];
    if (buffer.storage != Storage::Shared) continue;
    if (buffer.swizzle != 0 && buffer.swizzle != width) {
      cx.fail(codes::kSwizzleMismatch, cx.place.location,
              fmt::format("`{}` is filled with a swizzle of {} bytes here, and of {} before",
                          buffer.name, width, buffer.swizzle),
              "a buffer has one layout; use a second buffer");
    }
    buffer.swizzle = width;
  }
}

void lower(Context& cx, const ast::Transfer& transfer) {
  if (transfer.kind == TransferKind::Placeholder) {
    if (!transfer.future) {
      cx.fail(codes::kFutureMisuse, cx.place.location, "`.any` declares a future, and needs a name",
              "write `f = dma.any;`");
    }
    const HandleId handle = declare_handle(cx, *transfer.future, &transfer, transfer.engine);
    cx.handles[handle].placeholder = true;
    return;
  }
  check_options(cx, transfer);
  if (transfer.after) {
    const Value earlier = evaluate(cx, *transfer.after);
    if (!std::holds_alternative<HandleId>(earlier))
      fail_kind(cx, transfer.after->location, "a future", earlier);
    const Handle& awaited = cx.handles[std::get<HandleId>(earlier)];
    cx.hazard(Hazard::AfterClause, awaited.async && !awaited.waited_explicitly);
    wait_for(cx, std::get<HandleId>(earlier));
  }
  Move move{.syntax = transfer,
            .source = tile_of(cx, transfer.source),
            .copy = {.engine = transfer.engine},
            .agreement = known_or(cx.facts.agreements, &transfer, {})};
  find_destination(cx, move);
  move.copy.source_edge = edge_of(cx, move.source);
  move.copy.destination_edge = edge_of(cx, move.destination);
  if (move.handle) {
    Handle& handle = cx.handles[*move.handle];
    handle.issue = {.transfer = &transfer, .variables_before = cx.kernel.variables.size()};
    handle.async = handle.async || (transfer.async && !transfer.event);
    handle.waited_explicitly = handle.bound = false;
    cx.groups[handle.group].has_async = cx.groups[handle.group].has_async || transfer.async;
  }
  if (transfer.engine == ir::Engine::Tma) return lower_tma(cx, move);
  lower_dma(cx, move);
}

}  // namespace croq::frontend
