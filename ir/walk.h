#pragma once

#include <functional>
#include <vector>

#include "ir/kernel.h"

namespace croq::ir {

/// What a statement names directly, without looking into its expressions, views or regions.
struct Operands {
  std::vector<ExprId> exprs;
  /// A view that is both read and written is in both.
  std::vector<ViewId> read;
  std::vector<ViewId> written;
  std::vector<VariableId> defined;
  std::vector<const Region*> regions;
};

Operands operands_of(const Stmt& stmt);

/// Every expression that a view holds.
std::vector<ExprId> exprs_of(const View& view);

/// Visits each statement before those nested in it.
void walk(const Kernel& kernel, const Region& region,
          const std::function<void(StmtId, const Stmt&)>& visit);

/// Visits each node once, before its operands; a `Load` leads on to the expressions of its view.
void walk(const Kernel& kernel, ExprId root, const std::function<void(ExprId, const Expr&)>& visit);

/// Whether the test holds of any node that `walk` visits.
bool any_node(const Kernel& kernel, ExprId root, const std::function<bool(const Expr&)>& test);

/// Visits every expression node that the statement itself evaluates, those of its views included.
void walk_exprs(const Kernel& kernel, const Stmt& stmt,
                const std::function<void(ExprId, const Expr&)>& visit);

}  // namespace croq::ir
