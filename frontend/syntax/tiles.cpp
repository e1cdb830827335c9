#include "frontend/syntax/cursor.h"

namespace croq::frontend {
namespace {

using ast::MmaKind;
using ast::TransferKind;

constexpr int kDefaultSwizzle = 128;

bool accept_swizzle(Cursor& cursor, std::optional<ast::Expr>& width) {
  const Location location = cursor.peek().location;
  if (!cursor.accept_suffix("swiz") && !cursor.accept_suffix("swizzle")) return false;
  width = cursor.at("<") ? parse_angled(cursor)
                         : ast::Expr{.location = location, .integer = kDefaultSwizzle};
  return true;
}

void parse_sparsity(Cursor& cursor) {
  if (!cursor.accept("<")) return;
  const ast::Expr kept = parse_sum(cursor);
  if (!cursor.accept(":")) cursor.expect(",");
  const ast::Expr group = parse_sum(cursor);
  cursor.expect(">");
  if (kept.integer != 2 || group.integer != 4) {
    cursor.reporter.fail(codes::kTransferOption, kept.location,
                         "tensor cores know only 2:4 sparsity", "write `.sp<2:4>`");
  }
}

void parse_modifier(Cursor& cursor, ast::Transfer& transfer) {
  const Location location = cursor.peek().location;
  if (accept_swizzle(cursor, transfer.swizzle) || cursor.accept_suffix("zfill")) return;
  cursor.take();
  if (cursor.accept("async")) {
    transfer.async = true;
    if (!cursor.at("<")) return;
    cursor.mark_legacy("`.async<event>`", location);
    transfer.event = parse_angled(cursor);
  } else if (cursor.accept("multicast")) {
    transfer.multicast = true;
  } else if (cursor.accept("promote")) {
    transfer.promotion = parse_angled(cursor);
  } else if (cursor.accept("evict_first")) {
    transfer.eviction = ir::Eviction::First;
  } else if (cursor.accept("evict_last")) {
    transfer.eviction = ir::Eviction::Last;
  } else if (cursor.accept("sp")) {
    transfer.sparse = true;
    parse_sparsity(cursor);
  } else {
    cursor.fail("a modifier such as `async`, `swiz`, `multicast` or `promote`");
  }
}

TransferKind parse_transfer_kind(Cursor& cursor) {
  cursor.expect(".");
  if (cursor.accept("copy")) return TransferKind::Copy;
  if (cursor.accept("load")) return TransferKind::Load;
  if (cursor.accept("pad")) return TransferKind::Pad;
  if (cursor.accept("transp")) return TransferKind::Transpose;
  if (cursor.accept("any")) return TransferKind::Placeholder;
  constexpr std::string_view kKinds = "`copy`, `load`, `pad`, `transp` or `any`";
  if (!cursor.at("store")) cursor.fail(kKinds);
  const Token& word = cursor.peek();
  const Fix write_copy{"Write `copy`", {{word.location.file, word.extent, "copy"}}};
  const bool is_written = word.extent.end.column - word.extent.begin.column == word.text.size();
  cursor.fail(kKinds, "a store is a `copy` from shared to global memory",
              is_written ? write_copy : Fix());
}

ast::Transfer parse_transfer(Cursor& cursor, std::optional<ast::Name> future) {
  const Token& engine = cursor.take();
  ast::Transfer transfer{.future = std::move(future),
                         .engine = engine.is("tma") ? ir::Engine::Tma : ir::Engine::Dma,
                         .kind = parse_transfer_kind(cursor)};
  if (transfer.kind == TransferKind::Placeholder) return transfer;
  if (transfer.kind == TransferKind::Load) cursor.mark_current("`tma.load`", engine.location);
  if (transfer.kind == TransferKind::Pad || transfer.kind == TransferKind::Transpose) {
    cursor.expect("<");
    do {
      transfer.arguments.push_back(parse_sum(cursor));
    } while (cursor.accept(","));
    cursor.expect(">");
  }
  while (cursor.at(".")) parse_modifier(cursor, transfer);
  transfer.source = parse_expression(cursor);
  cursor.expect("=>");
  transfer.new_storage = storage_named(cursor.peek().text);
  if (transfer.new_storage) {
    cursor.take();
  } else {
    transfer.destination = parse_expression(cursor);
  }
  if (cursor.accept("after")) transfer.after = parse_expression(cursor);
  return transfer;
}

MmaKind parse_mma_kind(Cursor& cursor, ast::Mma& mma) {
  cursor.expect(".");
  if (cursor.at("row") || cursor.at("col")) {
    mma.a_transposed = cursor.take().is("col");
    mma.b_transposed = cursor.accept_suffix("col");
    if (!mma.b_transposed && !cursor.accept_suffix("row")) cursor.fail("`.row` or `.col`");
    return MmaKind::Multiply;
  }
  if (cursor.accept("fill")) return MmaKind::Fill;
  if (cursor.accept("load")) return MmaKind::Load;
  if (cursor.accept("store")) return MmaKind::Store;
  if (cursor.accept("scale")) return MmaKind::Scale;
  if (cursor.accept("commit")) return MmaKind::Commit;
  if (cursor.accept("wait")) return MmaKind::Wait;
  cursor.fail("`fill`, `load`, `row`, `col`, `scale` or `store`");
}

bool accept_mma_modifier(Cursor& cursor, ast::Mma& mma) {
  const auto flag = [&](std::string_view word, bool& value) {
    const bool found = cursor.accept_suffix(word);
    value = value || found;
    return found;
  };
  switch (mma.kind) {
    case MmaKind::Fill:
      mma.type = ir::type_named(cursor.peek(1).text);
      return mma.type && cursor.accept_suffix(cursor.peek(1).text);
    case MmaKind::Load:
      return flag("frag", mma.into_registers) || flag("async", mma.async) ||
             accept_swizzle(cursor, mma.swizzle);
    case MmaKind::Multiply:
      return flag("async", mma.async) || flag("sp", mma.sparse) || flag("scale", mma.scaled);
    case MmaKind::Store:
      return flag("async", mma.async) || flag("transp", mma.transposed) || flag("mask", mma.masked);
    case MmaKind::Scale:
    case MmaKind::Commit:
    case MmaKind::Wait: return false;
  }
  return false;
}

ast::Mma parse_mma(Cursor& cursor, std::optional<ast::Name> result, ast::Exprs schedule) {
  const Location location = cursor.peek().location;
  cursor.expect("mma");
  ast::Mma mma{.result = std::move(result), .schedule = std::move(schedule)};
  mma.kind = parse_mma_kind(cursor, mma);
  while (cursor.at(".")) {
    if (accept_mma_modifier(cursor, mma)) continue;
    cursor.take();
    cursor.fail("a modifier of this `mma` operation");
  }
  if (mma.kind == MmaKind::Commit) {
    cursor.mark_legacy("`mma.commit`", location);
  } else if (mma.kind == MmaKind::Wait) {
    cursor.mark_legacy("`mma.wait`", location);
    mma.operands.push_back(parse_angled(cursor));
  } else {
    mma.operands = parse_expressions(cursor);
  }
  if (mma.kind == MmaKind::Multiply && mma.async) cursor.mark_current("an MMA future", location);
  return mma;
}

ast::Exprs parse_schedule(Cursor& cursor) {
  if (!cursor.at("[")) return {};
  for (const std::string_view part : {"[", "[", "schedule", "(", "k_tiles", "("}) {
    cursor.expect(part);
  }
  ast::Exprs order = parse_expressions(cursor);
  for (const std::string_view part : {")", ")", "]", "]"}) cursor.expect(part);
  return order;
}

}  // namespace

bool at_tile_operation(const Cursor& cursor) {
  if (cursor.at("[")) return cursor.at("schedule", 2);
  const size_t first = cursor.at("=", 1) ? 2 : 0;
  return (cursor.at("dma", first) || cursor.at("tma", first) || cursor.at("mma", first)) &&
         cursor.at(".", first + 1);
}

ast::Stmt parse_tile_operation(Cursor& cursor) {
  ast::Exprs schedule = parse_schedule(cursor);
  const Location location = cursor.peek().location;
  std::optional<ast::Name> result;
  if (cursor.at("=", 1)) {
    result = cursor.expect_name();
    cursor.take();
  }
  if (cursor.at("mma") || !schedule.empty()) {
    return {parse_mma(cursor, std::move(result), std::move(schedule)), location};
  }
  return {parse_transfer(cursor, std::move(result)), location};
}

}  // namespace croq::frontend
