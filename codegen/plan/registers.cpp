#include <algorithm>

#include "codegen/plan/planner.h"
#include "ir/analysis/regions.h"
#include "ir/analysis/threads.h"
#include "ir/analysis/uniformity.h"

namespace croq::codegen {
namespace {

/// Adds up the registers that the warpgroups ask for.
class RegisterRequests {
 public:
  RegisterRequests(Planner& planner, int initial)
      : held(*planner.plan.threads / ir::kWarpgroupSize, initial),
        planner_(planner),
        initial_(initial),
        values_(planner.kernel, *planner.plan.threads, planner.algebra.facts()),
        in_block_(planner.kernel, planner.launch.body, values_, values_.all(), ir::Scope::Block) {}

  /// False if a request would hang or is not made by whole warpgroups that can be told apart.
  bool collect(const ir::Region& region, const ir::ThreadSet& active) {
    return std::ranges::all_of(region, [&](ir::StmtId id) { return collect(id, active); });
  }

  std::vector<int> held;

 private:
  bool collect(ir::StmtId id, const ir::ThreadSet& active) {
    const ir::Stmt& stmt = planner_.kernel[id];
    if (!ir::contains<ir::SetRegisters, ir::Exit>(planner_.kernel, {id})) return true;
    if (const auto* request = std::get_if<ir::SetRegisters>(&stmt.op)) return add(*request, active);
    const ir::Operands operands = ir::operands_of(stmt);
    const auto chosen = ir::is_one_of<ir::If, ir::Role>(stmt)
                            ? values_.exactly(operands.exprs.front())
                            : std::nullopt;
    if (!chosen) {
      note_exits(id, active);
      return !ir::contains<ir::SetRegisters>(planner_.kernel, {id});
    }
    for (size_t branch = 0; branch < operands.regions.size(); ++branch) {
      const ir::ThreadSet inner = active & (branch == 0 ? *chosen : ~*chosen);
      if (!collect(*operands.regions[branch], inner)) return false;
    }
    return true;
  }

  /// A thread that has left gives no registers back. That harms nobody if its whole block has.
  void note_exits(ir::StmtId root, const ir::ThreadSet& active) {
    ir::walk(planner_.kernel, {root}, [&](ir::StmtId id, const ir::Stmt& stmt) {
      if (ir::is_one_of<ir::Exit>(stmt) && !in_block_.is_uniform(id)) may_have_left_ |= active;
    });
  }

  bool add(const ir::SetRegisters& request, const ir::ThreadSet& active) {
    const bool direction = request.increase ? request.count >= initial_ : request.count <= initial_;
    for (size_t group = 0; group < held.size(); ++group) {
      const ir::ThreadSet members = ir::first_threads(ir::kWarpgroupSize)
                                    << group * ir::kWarpgroupSize;
      if ((members & active).none()) continue;
      if ((members & ~active).any() || (members & may_have_left_).any() || !direction ||
          held[group] != initial_)
        return false;
      held[group] = request.count;
    }
    return true;
  }

  Planner& planner_;
  int initial_;
  ir::ThreadSet may_have_left_;
  ir::ThreadValues values_;
  ir::Uniformity in_block_;
};

}  // namespace

void plan_registers(Planner& planner) {
  const ir::Launch& launch = planner.launch;
  const int most = static_cast<int>(planner.algebra.thread().range().high + 1);
  // A kernel that used more than fit could not be launched.
  planner.plan.max_registers =
      std::min(launch.max_registers, ir::entry_registers(planner.target, {most}));
  const int threads = planner.plan.threads.value_or(0);
  if (!planner.plan.features.warpgroup_mma || threads == 0 || threads % ir::kWarpgroupSize != 0 ||
      !ir::contains<ir::SetRegisters>(planner.kernel, launch.body)) {
    return;
  }
  const int initial = ir::entry_registers(
      planner.target,
      {std::max(launch.max_threads, threads), launch.min_blocks, launch.max_registers});
  RegisterRequests requests(planner, initial);
  if (!requests.collect(launch.body, ir::first_threads(threads))) return;
  int excess = 0;
  for (const int count : requests.held) excess += count - initial;
  planner.plan.sets_registers = excess <= 0;
  if (planner.plan.sets_registers && launch.max_registers > 0) planner.plan.max_registers = initial;
}

}  // namespace croq::codegen
