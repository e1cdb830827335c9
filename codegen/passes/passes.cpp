#include "codegen/passes/passes.h"

#include "codegen/analysis/effects.h"
#include "ir/walk.h"

namespace croq::codegen {

void run_passes(ir::Kernel& kernel) {
  launch_host_tiles(kernel);
  drop_redundant_barriers(kernel);
  sink_mma_waits(kernel);
}

void rewrite_regions(ir::Kernel& kernel, ir::StmtId owner,
                     const std::function<ir::Region(const ir::Region&)>& rewrite) {
  const size_t count = regions_of(kernel.stmts[owner]).size();
  for (size_t nth = 0; nth < count; ++nth) {
    const ir::Region region = *regions_of(kernel.stmts[owner])[nth];
    for (const ir::StmtId id : region) rewrite_regions(kernel, id, rewrite);
    ir::Region rewritten = rewrite(region);
    *regions_of(kernel.stmts[owner])[nth] = std::move(rewritten);
  }
}

std::vector<ir::StmtId> launches_of(const ir::Kernel& kernel) {
  std::vector<ir::StmtId> launches;
  ir::walk(kernel, kernel.body, [&](ir::StmtId id, const ir::Stmt& stmt) {
    if (is_one_of<ir::Launch>(stmt)) launches.push_back(id);
  });
  return launches;
}

}  // namespace croq::codegen
