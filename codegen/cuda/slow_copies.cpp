#include <fmt/core.h>

#include "codegen/codegen.h"
#include "codegen/cuda/backend.h"
#include "codegen/passes/passes.h"
#include "ir/analysis/regions.h"
#include "ir/walk.h"
#include "support/codes/performance.h"

namespace croq::codegen {
namespace {

bool is_tma(const ir::Stmt& stmt) { return ir::effects_of(stmt).uses_copy_engine; }

void note_launch(Algebra& algebra, ir::StmtId id, const ir::Target& target, Findings& notes) {
  const ir::Kernel& kernel = algebra.kernel();
  const auto& launch = std::get<ir::Launch>(kernel[id].op);
  algebra.facts().enter(id);
  const LaunchPlan plan = plan_launch(algebra, launch, target, cuda::features_of(target));
  ir::walk(kernel, launch.body, [&](ir::StmtId copy, const ir::Stmt& stmt) {
    const auto planned = plan.tmas.find(copy);
    const bool is_planned = planned != plan.tmas.end();
    if (!is_tma(stmt) || (is_planned && planned->second.slow_tiles.empty())) return;
    Finding& note = notes.emplace_back(
        codes::kSlowCopy, stmt.location,
        is_planned ? fmt::format("one thread copies each tile {}", planned->second.slow_tiles)
                   : "one thread makes this whole copy, since no tensor map describes it");
    note.hint = "use `dma`, which all the threads share";
    note.kernel = kernel.name;
  });
}

}  // namespace

Findings note_slow_copies(const ir::Kernel& kernel, const ir::Target& target) {
  Findings notes;
  if (!target.has_tma || !ir::contains_if(kernel, kernel.body, is_tma)) return notes;
  ir::Kernel extended = kernel;
  Algebra algebra(extended);
  for (const ir::StmtId launch : launches_of(kernel)) {
    try {
      if (std::get<ir::Launch>(kernel[launch].op).device == ir::Device::Gpu)
        note_launch(algebra, launch, target, notes);
    } catch (const Inexpressible&) {  // NOLINT(bugprone-empty-catch): a build reports it.
    }
  }
  return notes;
}

}  // namespace croq::codegen
