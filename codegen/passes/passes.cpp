#include "codegen/passes/passes.h"

#include "codegen/codegen.h"
#include "ir/analysis/regions.h"
#include "ir/walk.h"

namespace croq::codegen {

ir::Kernel optimise(ir::Kernel kernel, const ir::Target& target) {
  add_entry_checks(kernel, target);
  launch_host_tiles(kernel);
  drop_redundant_barriers(kernel);
  sink_mma_waits(kernel);
  return kernel;
}

void rewrite_regions(ir::Kernel& kernel, ir::StmtId owner, const RegionRewrite& rewrite) {
  const size_t count = ir::regions_of(kernel.stmts[owner]).size();
  for (size_t nth = 0; nth < count; ++nth) {
    const ir::Region region = *ir::regions_of(kernel.stmts[owner])[nth];
    for (const ir::StmtId id : region) rewrite_regions(kernel, id, rewrite);
    ir::Region rewritten = rewrite(region);
    *ir::regions_of(kernel.stmts[owner])[nth] = std::move(rewritten);
  }
}

void rewrite_regions(ir::Kernel& kernel, const RegionRewrite& rewrite) {
  for (const ir::StmtId id : kernel.body) rewrite_regions(kernel, id, rewrite);
  kernel.body = rewrite(kernel.body);
}

void walk_host(const ir::Kernel& kernel, const ir::Region& region,
               const std::function<void(ir::StmtId)>& visit) {
  for (const ir::StmtId id : region) {
    visit(id);
    if (ir::is_one_of<ir::Launch>(kernel[id])) continue;
    for (const ir::Region* nested : ir::operands_of(kernel[id]).regions)
      walk_host(kernel, *nested, visit);
  }
}

std::vector<ir::StmtId> launches_of(const ir::Kernel& kernel) {
  std::vector<ir::StmtId> launches;
  ir::walk(kernel, kernel.body, [&](ir::StmtId id, const ir::Stmt& stmt) {
    if (ir::is_one_of<ir::Launch>(stmt)) launches.push_back(id);
  });
  return launches;
}

}  // namespace croq::codegen
