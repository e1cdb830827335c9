#pragma once

#include <functional>
#include <map>
#include <string>

#include "ir/builder.h"

namespace croq::codegen {

/// Adds the variables and statements of a pass to a kernel, all at one place of its text.
class Emitter : public ir::Builder {
 public:
  Emitter(ir::Kernel& owner, Location place) : ir::Builder(owner), kernel(owner), location(place) {}

  template <typename Op>
  ir::StmtId add(Op op) {
    return kernel.stmts.add({std::move(op), location});
  }
  ir::VariableId declare(std::string name, ir::VariableKind kind, ir::Type type = ir::Type::S32);
  /// Evaluates the value once, at the end of the region.
  ir::ExprId constant(std::string name, ir::ExprId value, ir::Region& region);
  /// `body` is given the index, which has the type of `count`.
  ir::StmtId loop(std::string name, ir::ExprId count, int unroll,
                  const std::function<ir::Region(ir::ExprId)>& body);
  /// The statements themselves if the condition always holds.
  ir::Region when(ir::ExprId condition, ir::Region then_body, ir::Region else_body = {});
  ir::StmtId block_barrier() { return add(ir::Barrier{{}, ir::Origin::Added}); }
  /// With a literal of the left one's type.
  ir::ExprId apply(ir::Op op, ir::ExprId left, int64_t right) {
    return binary(op, left, integer(right, kernel[left].type));
  }

  /// A new local buffer of the launch, whole.
  ir::ViewId local(ir::StmtId launch, std::string name, ir::Type type, int64_t count);
  /// So many elements along the view's last axis. What indices load is evaluated in the region.
  ir::ViewId run_at(ir::ViewId view, const std::vector<ir::ExprId>& indices, int64_t count,
                    ir::Region& region);

  ir::Kernel& kernel;
  Location location;
};

/// Makes copies of expressions and statements in which some parts are replaced.
class Rewriter {
 public:
  explicit Rewriter(ir::Kernel& kernel) : kernel_(kernel), build_(kernel) {}

  /// Whether `copy` can take the statement.
  static bool can_copy(const ir::Stmt& stmt);

  ir::ExprId operator()(ir::ExprId id);
  ir::ViewId operator()(ir::ViewId id);
  std::vector<ir::ExprId> operator()(std::vector<ir::ExprId> ids);
  ir::ValueInputs operator()(const ir::ValueInputs& inputs);
  /// The copies have constants and indices of their own.
  ir::Region copy(const ir::Region& region);

  std::map<ir::VariableId, ir::ExprId> variables;
  /// It also remembers what has been rewritten.
  std::map<ir::ExprId, ir::ExprId> exprs;
  ir::ExprId thread_id;
  /// Gives the value of a variable that is to be written out, or none.
  std::function<ir::ExprId(ir::VariableId)> definition;

 private:
  ir::ExprId rebuild(ir::ExprId id);
  ir::VariableId renew(ir::VariableId id);

  ir::Kernel& kernel_;
  ir::Builder build_;
};

}  // namespace croq::codegen
