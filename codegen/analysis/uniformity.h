#pragma once

#include <set>
#include <vector>

#include "codegen/analysis/effects.h"
#include "codegen/analysis/participants.h"

namespace croq::codegen {

/// Which statements of a launch some threads execute together and with equal operands: those of
/// `threads` that lie in one unit of `scope`. It follows data and control flow through variables
/// and local buffers.
class Uniformity {
 public:
  Uniformity(Algebra& algebra, const ir::Region& body, std::vector<bool> threads, ir::Scope scope);

  bool is_uniform(ir::StmtId id) const { return !divergent_.contains(id); }

 private:
  bool agree_on(ir::ExprId id);
  /// `loop` is the innermost one around the region.
  void visit(const ir::Region& region, bool together, ir::StmtId loop);

  Algebra& algebra_;
  const ir::Kernel& kernel_;
  std::vector<bool> threads_;
  int unit_;
  BufferSet written_;
  std::set<ir::VariableId> varying_variables_;
  BufferSet varying_buffers_;
  std::set<ir::StmtId> divergent_;
  std::map<ir::ExprId, bool> agreed_;
};

}  // namespace croq::codegen
