#include "interp/prepare/register_owners.h"

#include "ir/walk.h"

namespace croq::interp {
namespace {

struct Mentions {
  /// Null stands for the host.
  void add(const ir::Launch* by) {
    in_several = in_several || (exist && by != launch);
    exist = true;
    launch = by;
  }

  const ir::Launch* launch = nullptr;
  bool exist = false;
  bool in_several = false;
  bool define = false;
};

}  // namespace

RegisterOwners::RegisterOwners(const ir::Kernel& kernel, const Program& program) {
  std::vector<Mentions> mentions(program.registers);
  for (const ir::VariableId id : kernel.variables.ids()) {
    const ir::VariableKind kind = kernel[id].kind;
    if (kind == ir::VariableKind::Parameter || kind == ir::VariableKind::Dimension)
      mentions[id.index()].add(nullptr);
  }
  // By statement. A launch comes before the statements in it.
  std::vector<const ir::Launch*> launches(kernel.stmts.size());
  ir::walk(kernel, kernel.body, [&](ir::StmtId id, const ir::Stmt& stmt) {
    const ir::Launch* launch = std::get_if<ir::Launch>(&stmt.op);
    if (launch != nullptr) own.try_emplace(launch);
    if (launch == nullptr && program[id].parent) launch = launches[program[id].parent.index()];
    launches[id.index()] = launch;
    ir::walk_exprs(kernel, stmt, [&](ir::ExprId, const ir::Expr& expr) {
      if (expr.op == ir::Op::Variable) mentions[expr.variable.index()].add(launch);
    });
    for (const ir::VariableId variable : ir::operands_of(stmt).defined) {
      mentions[variable.index()].add(launch);
      mentions[variable.index()].define = true;
    }
  });
  for (const Instruction& instruction : program.code) {
    if (instruction.spare == 0 || !instruction.stmt) continue;
    mentions[instruction.spare].add(launches[instruction.stmt.index()]);
    mentions[instruction.spare].define = true;
  }
  for (uint32_t nth = 0; nth < program.registers; ++nth) {
    const Mentions& of = mentions[nth];
    (of.launch != nullptr && of.define && !of.in_several ? own[of.launch] : common).push_back(nth);
  }
}

}  // namespace croq::interp
