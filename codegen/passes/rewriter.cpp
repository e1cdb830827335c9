#include "codegen/passes/rewriter.h"

#include <set>
#include <utility>

#include "ir/analysis/regions.h"
#include "ir/query.h"
#include "ir/walk.h"
#include "support/invariant.h"
#include "support/overloaded.h"

namespace croq::codegen {

using ir::ExprId;
using ir::Op;

ir::VariableId Emitter::declare(std::string name, ir::VariableKind kind, ir::Type type) {
  return kernel.variables.add({std::move(name), type, kind, location, /*hidden=*/true});
}

ExprId Emitter::constant(std::string name, ExprId value, ir::Region& region) {
  if (kernel[value].op == Op::Literal) return value;
  const ir::VariableId id =
      declare(std::move(name), ir::VariableKind::Constant, kernel[value].type);
  region.push_back(add(ir::Assign{id, value}));
  return variable(id);
}

ir::StmtId Emitter::loop(std::string name, ExprId count, int unroll,
                         const std::function<ir::Region(ExprId)>& body) {
  const ir::Type type = kernel[count].type;
  const ir::VariableId index = declare(std::move(name), ir::VariableKind::LoopIndex, type);
  return add(ir::For{index, integer(0, type), count, 1, body(variable(index)), unroll});
}

ir::Region Emitter::when(ExprId condition, ir::Region then_body, ir::Region else_body) {
  if (const auto known = ir::literal_value(kernel, condition))
    return *known != 0 ? then_body : else_body;
  return {add(ir::If{condition, std::move(then_body), std::move(else_body)})};
}

ir::ViewId Emitter::local(ir::StmtId launch, std::string name, ir::Type type, int64_t count) {
  const ir::BufferId buffer = kernel.buffers.add({.name = std::move(name),
                                                  .type = type,
                                                  .storage = ir::Storage::Local,
                                                  .shape = {integer(count)},
                                                  .location = location});
  std::get<ir::Launch>(kernel.stmts[launch].op).buffers.push_back(buffer);
  return kernel.views.add(whole(buffer, location));
}

ir::ViewId Emitter::run_at(ir::ViewId view, const std::vector<ExprId>& indices, int64_t count,
                           ir::Region& region) {
  ir::View run = kernel[view];
  size_t nth = 0;
  for (ir::Axis& axis : run.axes) {
    if (axis.squeezed) continue;
    const ExprId index = indices[nth++];
    axis.origin = wide(Op::Add, axis.origin,
                       ir::reads_memory(kernel, index) ? constant("at", index, region) : index);
    axis.squeezed = nth < indices.size();
    axis.extent = integer(axis.squeezed ? 1 : count);
  }
  run.name.clear();
  return kernel.views.add(std::move(run));
}

bool Rewriter::can_copy(const ir::Stmt& stmt) {
  return ir::is_one_of<ir::Assign, ir::Store, ir::If, ir::For, ir::Fill, ir::Copy>(stmt);
}

ExprId Rewriter::operator()(ExprId id) {
  if (!id) return id;
  if (const auto found = exprs.find(id); found != exprs.end()) return found->second;
  const ExprId rebuilt = rebuild(id);
  return exprs[id] = rebuilt;
}

ExprId Rewriter::rebuild(ExprId id) {
  ir::Expr expr = kernel_[id];
  if (expr.op == Op::ThreadId) return thread_id ? thread_id : id;
  if (expr.op == Op::Variable) {
    if (const auto found = variables.find(expr.variable); found != variables.end())
      return found->second;
    const ExprId value = definition ? definition(expr.variable) : ExprId();
    return value ? (*this)(value) : id;
  }
  const std::vector<ExprId> operands = (*this)(expr.operands);
  const ir::ViewId view = expr.view ? (*this)(expr.view) : expr.view;
  if (operands == expr.operands && view == expr.view) return id;
  if (expr.op == Op::Cast) return build_.cast(operands[0], expr.type, expr.location);
  if (expr.op == Op::Select)
    return build_.select(operands[0], operands[1], operands[2], expr.location);
  if (expr.op >= Op::Add && expr.op <= Op::Or) {
    return operands.size() == 1 ? build_.unary(expr.op, operands[0], expr.location)
                                : build_.binary(expr.op, operands[0], operands[1], expr.location);
  }
  expr.operands = operands;
  expr.view = view;
  return kernel_.exprs.add(std::move(expr));
}

std::vector<ExprId> Rewriter::operator()(std::vector<ExprId> ids) {
  for (ExprId& id : ids) id = (*this)(id);
  return ids;
}

ir::ViewId Rewriter::operator()(ir::ViewId id) {
  ir::View view = kernel_[id];
  bool has_changed = false;
  const auto rewrite = [&](std::initializer_list<ExprId*> parts) {
    for (ExprId* part : parts) {
      const ExprId before = std::exchange(*part, (*this)(*part));
      has_changed |= *part != before;
    }
  };
  rewrite({&view.offset});
  for (ir::Axis& axis : view.axes)
    rewrite({&axis.origin, &axis.extent, &axis.low, &axis.high, &axis.size, &axis.stride});
  for (ir::Enclosure& enclosure : view.enclosures) {
    rewrite({&enclosure.offset});
    for (ir::Enclosure::Side& side : enclosure.sides) rewrite({&side.size, &side.low, &side.high});
  }
  return has_changed ? kernel_.views.add(std::move(view)) : id;
}

ir::ValueInputs Rewriter::operator()(const ir::ValueInputs& inputs) {
  if (!inputs) return inputs;
  std::set<ir::VariableId> found;
  for (const ir::VariableId input : *inputs) {
    ir::walk(kernel_, (*this)(build_.variable(input)), [&](ExprId, const ir::Expr& expr) {
      if (expr.variable) found.insert(expr.variable);
    });
  }
  return std::vector(found.begin(), found.end());
}

ir::VariableId Rewriter::renew(ir::VariableId id) {
  if (kernel_[id].kind == ir::VariableKind::Mutable) return id;
  const ir::VariableId fresh = kernel_.variables.add(kernel_[id]);
  variables[id] = build_.variable(fresh);
  return fresh;
}

ir::Region Rewriter::copy(const ir::Region& region) {
  Rewriter& rewrite = *this;
  ir::Region copies;
  for (const ir::StmtId id : region) {
    ir::Stmt stmt = kernel_[id];
    CROQ_INVARIANT(can_copy(stmt), "a pass copies only the statements that it has allowed");
    std::visit(Overloaded{[&](ir::Assign& op) {
                            op.value = rewrite(op.value);
                            op.variable = renew(op.variable);
                          },
                          [&](ir::Store& op) {
                            op = {rewrite(op.view), rewrite(op.indices), rewrite(op.value),
                                  rewrite(op.inputs)};
                          },
                          [&](ir::If& op) {
                            op = {rewrite(op.condition), copy(op.then_body), copy(op.else_body)};
                          },
                          [&](ir::For& op) {
                            op = {renew(op.index), rewrite(op.begin), rewrite(op.end),
                                  op.step,         copy(op.body),     op.unroll};
                          },
                          [&](ir::Fill& op) {
                            op.destination = rewrite(op.destination);
                            op.value = rewrite(op.value);
                            op.participants.mask = rewrite(op.participants.mask);
                            op.inputs = rewrite(op.inputs);
                          },
                          [&](ir::Copy& op) {
                            op.source = rewrite(op.source);
                            op.destination = rewrite(op.destination);
                            op.padding = rewrite(op.padding);
                            op.fill = rewrite(op.fill);
                            op.participants.mask = rewrite(op.participants.mask);
                            if (op.future) op.future->slot = rewrite(op.future->slot);
                            if (op.event) op.event->slot = rewrite(op.event->slot);
                            op.inputs = rewrite(op.inputs);
                          },
                          [](auto&) {}},
               stmt.op);
    copies.push_back(kernel_.stmts.add(std::move(stmt)));
  }
  return copies;
}

}  // namespace croq::codegen
