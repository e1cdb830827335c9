#include <algorithm>

#include "codegen/print/device.h"
#include "ir/analysis/regions.h"
#include "ir/walk.h"

namespace croq::codegen {
namespace {

class ScopeChecker {
 public:
  explicit ScopeChecker(const ir::Kernel& kernel) : kernel_(kernel) {}

  void check(const std::vector<const ir::Region*>& regions) {
    std::vector<ir::VariableId> declared;
    for (const ir::Region* region : regions) {
      for (const ir::StmtId id : *region) check(kernel_[id], declared);
    }
    for (const ir::VariableId variable : declared) visible_.erase(variable);
  }

  std::vector<ir::VariableId> hoisted() const {
    std::vector<ir::VariableId> both;
    std::ranges::set_intersection(escaping_, assigned_, std::back_inserter(both));
    return both;
  }

 private:
  void check(const ir::Stmt& stmt, std::vector<ir::VariableId>& declared) {
    ir::walk_exprs(kernel_, stmt, [&](ir::ExprId, const ir::Expr& expr) {
      if (expr.variable && !visible_.contains(expr.variable)) escaping_.insert(expr.variable);
    });
    const ir::Operands operands = ir::operands_of(stmt);
    // The element body of an `Apply` is printed within its row body.
    if (ir::is_one_of<ir::Apply>(stmt)) return check(operands.regions);
    for (const ir::Region* region : operands.regions) check({region});
    if (!operands.regions.empty()) return;
    for (const ir::VariableId variable : operands.defined) {
      if (visible_.contains(variable)) continue;
      if (!assigned_.insert(variable).second) escaping_.insert(variable);
      visible_.insert(variable);
      declared.push_back(variable);
    }
  }

  const ir::Kernel& kernel_;
  std::set<ir::VariableId> visible_;
  std::set<ir::VariableId> assigned_;
  std::set<ir::VariableId> escaping_;
};

}  // namespace

std::vector<ir::VariableId> variables_to_hoist(const ir::Kernel& kernel, const ir::Region& body) {
  ScopeChecker checker(kernel);
  checker.check({&body});
  return checker.hoisted();
}

}  // namespace croq::codegen
