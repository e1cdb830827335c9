#include "codegen/passes/passes.h"

#include <algorithm>
#include <set>

#include "codegen/codegen.h"
#include "codegen/passes/loop_accesses.h"
#include "ir/analysis/regions.h"
#include "ir/validate.h"
#include "ir/walk.h"
#include "support/invariant.h"

namespace croq::codegen {

ir::Kernel optimise(ir::Kernel kernel, const ir::Target& target, RuntimeChecks checks) {
  add_entry_checks(kernel, target);
  launch_host_tiles(kernel);
  drop_redundant_barriers(kernel);
  sink_mma_waits(kernel);
  // A check inside a launch is of an access as it was written.
  if (checks != RuntimeChecks::All && target.vendor == ir::Vendor::Nvidia) {
    regroup_element_copies(kernel);
    pipeline_loops(kernel, target);
    overlap_copies(kernel);
    drop_redundant_barriers(kernel);
  }
  if (checks != RuntimeChecks::All && target.vendor != ir::Vendor::Cpu) {
    widen_accesses(kernel);
    batch_loads(kernel);
  }
  if (const std::vector<std::string> problems = ir::validate(kernel); !problems.empty())
    throw InternalError("optimising `" + kernel.name + "` has broken it: " + problems.front());
  return kernel;
}

void rewrite_plain_loops(ir::Kernel& kernel, const LoopRewrite& rewrite) {
  ir::Facts facts(kernel);
  for (const ir::StmtId launch : launches_of(kernel)) {
    if (std::get<ir::Launch>(kernel[launch].op).device != ir::Device::Gpu) continue;
    facts.enter(launch);
    std::set<ir::StmtId> in_apply;
    ir::walk(kernel, {launch}, [&](ir::StmtId id, const ir::Stmt& stmt) {
      if (ir::is_one_of<ir::Apply>(stmt))
        ir::walk(kernel, {id}, [&](ir::StmtId inner, const ir::Stmt&) { in_apply.insert(inner); });
    });
    std::set<ir::StmtId> plain;
    ir::walk(kernel, {launch}, [&](ir::StmtId id, const ir::Stmt& stmt) {
      const auto* loop = std::get_if<ir::For>(&stmt.op);
      if (loop != nullptr && !in_apply.contains(id) && LoopAccesses::is_plain(kernel, *loop))
        plain.insert(id);
    });
    rewrite_regions(kernel, launch, [&](const ir::Region& region) {
      ir::Region result;
      for (const ir::StmtId id : region)
        std::ranges::copy(plain.contains(id) ? rewrite(facts, launch, id) : ir::Region{id},
                          std::back_inserter(result));
      return result;
    });
  }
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
