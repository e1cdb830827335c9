#pragma once

#include <map>
#include <set>

#include "ir/analysis/effects.h"
#include "ir/analysis/threads.h"

namespace croq::ir {

/// Which statements of a launch some threads execute together and with equal operands: those of
/// `threads` that lie in one unit of `scope`. It follows data and control flow through variables
/// and local buffers. Whatever it cannot show to agree counts as divergent.
class Uniformity {
 public:
  Uniformity(const Kernel& kernel, const Region& body, ThreadValues& values,
             const ThreadSet& threads, Scope scope);

  bool is_uniform(StmtId id) const { return !divergent_.contains(id); }

 private:
  bool agree_on(ExprId id);
  /// `owner` is the statement whose region it is and `loop` the innermost around it, if any.
  void visit(const Region& region, StmtId owner, StmtId loop);

  const Kernel& kernel_;
  ThreadValues& values_;
  ThreadSet threads_;
  Scope scope_;
  BufferSet written_;
  std::set<VariableId> varying_variables_;
  BufferSet varying_buffers_;
  std::set<StmtId> divergent_;
  std::map<ExprId, bool> agreed_;
};

}  // namespace croq::ir
