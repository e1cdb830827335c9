// The `mpi` level: a loop on the host for each of its axes.

#include <fmt/core.h>

#include "frontend/lower/scalar/scalars.h"
#include "frontend/lower/statements.h"
#include "ir/ranks.h"
#include "ir/walk.h"

namespace croq::frontend {
namespace {

/// A rank is a process of its own: only what it writes to tensors comes back.
void check_isolation(Context& cx, const ir::Region& body, size_t outer_variables) {
  ir::walk(cx.kernel, body, [&](ir::StmtId, const ir::Stmt& stmt) {
    if (std::holds_alternative<ir::Return>(stmt.op)) {
      cx.fail(codes::kBadReturn, stmt.location, "`return` cannot stand inside an `mpi` level",
              "return the tensor after the level, when all ranks have written their parts");
    }
  });
  // A launch has its own copy of each variable anyway.
  std::vector<ir::StmtId> pending = body;
  while (!pending.empty()) {
    const ir::Stmt& stmt = cx.kernel[pending.back()];
    pending.pop_back();
    if (std::holds_alternative<ir::Launch>(stmt.op)) continue;
    const ir::Operands operands = ir::operands_of(stmt);
    for (const ir::Region* nested : operands.regions)
      pending.insert(pending.end(), nested->begin(), nested->end());
    for (const ir::VariableId id : operands.defined) {
      if (id.index() >= outer_variables) continue;
      cx.fail(codes::kMisplacedStatement, stmt.location,
              fmt::format("a rank cannot set `{}`, which is declared outside the `mpi` level",
                          cx.kernel[id].name),
              "give each rank an element of a tensor to write");
    }
  }
}

List declare_indices(Context& cx, const ast::Binding& binding, const ExprIds& bounds) {
  List all;
  for (size_t nth = 0; nth < bounds.size(); ++nth) {
    const ast::Name name = variable_name(binding, nth, bounds.size());
    const bool hidden = name.text.empty();
    const ir::VariableId id = cx.add_variable({hidden ? "rank" : name.text, ir::Type::S32,
                                               ir::VariableKind::LoopIndex, name.location, hidden});
    cx.know[id].range = {0, std::max<int64_t>(cx.range(bounds[nth]).high - 1, 0)};
    cx.know[id].limit = bounds[nth];
    all.items.push_back({cx.build.variable(id, name.location), bounds[nth]});
    if (!binding.parts.empty()) cx.declare(name, all.items.back());
  }
  const bool is_tuple = !binding.parts.empty() || bounds.size() > 1;
  if (binding.name) cx.declare(*binding.name, is_tuple ? Value(all) : Value(all.items.front()));
  return all;
}

}  // namespace

void lower_ranks(Context& cx, const ast::Parallel& parallel, const ExprIds& bounds) {
  const size_t outer_variables = cx.kernel.variables.size();
  const Nested nested(cx);
  cx.place.level = ast::Level::Ranks;
  cx.place.loops = 0;
  const List indices = declare_indices(cx, parallel.binding, bounds);
  ir::Region body = cx.region([&] {
    lower_block(cx, parallel.body);
    cx.emit(ir::DeviceSync{});
  });
  check_isolation(cx, body, outer_variables);
  for (size_t axis = bounds.size(); axis-- > 0;) {
    ir::For loop{.index = cx.kernel[indices.items[axis].value].variable,
                 .begin = cx.build.integer(0),
                 .end = bounds[axis],
                 .body = std::move(body),
                 .unroll = ir::kUnrollOverRanks};
    body = {cx.kernel.stmts.add({std::move(loop), cx.place.location})};
  }
  cx.emit(ir::DeviceSync{});
  cx.place.region->push_back(body.front());
}

}  // namespace croq::frontend
