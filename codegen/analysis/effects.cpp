#include "codegen/analysis/effects.h"

#include <algorithm>

#include "ir/walk.h"

namespace croq::codegen {

void Effects::add(const Effects& other) {
  reads.insert(other.reads.begin(), other.reads.end());
  writes.insert(other.writes.begin(), other.writes.end());
}

bool Effects::touches(ir::BufferId buffer) const {
  return reads.contains(buffer) || writes.contains(buffer);
}

bool Effects::touches(const BufferSet& buffers) const {
  return std::ranges::any_of(buffers, [&](ir::BufferId buffer) { return touches(buffer); });
}

bool Effects::conflicts_with(const Effects& other) const {
  return touches(other.writes) || other.touches(writes);
}

Effects own_effects(const ir::Kernel& kernel, const ir::Stmt& stmt) {
  Effects effects;
  const ir::Operands operands = ir::operands_of(stmt);
  for (const ir::ViewId view : operands.read) effects.reads.insert(kernel[view].buffer);
  for (const ir::ViewId view : operands.written) effects.writes.insert(kernel[view].buffer);
  ir::walk_exprs(kernel, stmt, [&](ir::ExprId, const ir::Expr& expr) {
    if (expr.op == ir::Op::Load) effects.reads.insert(kernel[expr.view].buffer);
  });
  return effects;
}

Effects effects_of(const ir::Kernel& kernel, const ir::Region& region) {
  Effects effects;
  ir::walk(kernel, region,
           [&](ir::StmtId, const ir::Stmt& stmt) { effects.add(own_effects(kernel, stmt)); });
  return effects;
}

bool is_common(const ir::Buffer& buffer) {
  return buffer.storage == ir::Storage::Global || buffer.storage == ir::Storage::Shared;
}

bool can_change(const ir::Kernel& kernel, ir::ExprId id) {
  bool changes = false;
  ir::walk(kernel, id, [&](ir::ExprId, const ir::Expr& expr) {
    changes |= expr.op == ir::Op::Load ||
               (expr.variable && kernel[expr.variable].kind == ir::VariableKind::Mutable);
  });
  return changes;
}

bool is_warpgroup_mma(const ir::Kernel& kernel, const ir::Stmt& stmt) {
  const auto* mma = std::get_if<ir::Mma>(&stmt.op);
  return mma != nullptr && kernel.buffer_of(mma->accumulator).owner == ir::Scope::Warpgroup;
}

std::vector<ir::Region*> regions_of(ir::Stmt& stmt) {
  std::vector<ir::Region*> regions;
  for (const ir::Region* region : ir::operands_of(stmt).regions) {
    regions.push_back(const_cast<ir::Region*>(region));
  }
  return regions;
}

bool contains_if(const ir::Kernel& kernel, const ir::Region& region,
                 bool (*test)(const ir::Stmt& stmt)) {
  bool found = false;
  ir::walk(kernel, region, [&](ir::StmtId, const ir::Stmt& stmt) { found |= test(stmt); });
  return found;
}

}  // namespace croq::codegen
