#include "ir/analysis/regions.h"

#include "ir/walk.h"

namespace croq::ir {

std::vector<Region*> regions_of(Stmt& stmt) {
  std::vector<Region*> regions;
  for (const Region* region : operands_of(stmt).regions) {
    regions.push_back(const_cast<Region*>(region));
  }
  return regions;
}

void erase_statements(Kernel& kernel, Region& region, const std::set<StmtId>& statements) {
  std::erase_if(region, [&](StmtId id) { return statements.contains(id); });
  for (const StmtId id : region) {
    for (Region* nested : regions_of(kernel.stmts[id]))
      erase_statements(kernel, *nested, statements);
  }
}

bool contains_if(const Kernel& kernel, const Region& region,
                 const std::function<bool(const Stmt&)>& test) {
  bool found = false;
  walk(kernel, region, [&](StmtId, const Stmt& stmt) { found = found || test(stmt); });
  return found;
}

}  // namespace croq::ir
