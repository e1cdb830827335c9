#pragma once

#include "frontend/lower/context.h"

namespace croq::frontend {

/// A transfer whose operands are worked out.
struct Move {
  const ast::Transfer& syntax;
  Tile source;
  Tile destination;
  /// Everything but the views, the participant set and the completion.
  ir::Copy copy;
  std::optional<HandleId> handle;
  Agreement agreement;
};

/// Emits the `Copy`, once for each pair of views that the operands may be, and gives the first.
ir::StmtId emit_copies(Context& cx, const Move& move);
/// The unit whose active threads meet around a transfer.
ir::Scope meeting_scope(const Context& cx, const Move& move);
void lower_tma(Context& cx, Move& move);
/// Records the swizzle with which a transfer fills a shared buffer.
void set_swizzle(Context& cx, const Tile& tile, int width);
int swizzle_width(Context& cx, const std::optional<ast::Expr>& width);

}  // namespace croq::frontend
