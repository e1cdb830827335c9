// Transfers that follow each other, as those of a loop over pages do, are all started before the
// block waits for any.

#include <algorithm>
#include <utility>

#include "codegen/passes/passes.h"
#include "codegen/passes/transfers.h"
#include "ir/analysis/regions.h"

namespace croq::codegen {
namespace {

using ir::StmtId;

bool may_stand_between(const PlainLaunch& launch, const ir::Stmt& stmt) {
  const auto* assign = std::get_if<ir::Assign>(&stmt.op);
  return assign != nullptr ? launch.is_steady(assign->value) : is_block_barrier(stmt);
}

bool can_overlap(const PlainLaunch& launch, const ir::Region& group) {
  const auto is_apart = [&](ir::BufferId buffer) {
    return coverage_of(launch, group, buffer) != Coverage::Overlapping;
  };
  // Copies with nothing between them are in flight together as they are.
  const auto is_copy = [&](StmtId id) { return ir::is_one_of<ir::Copy>(launch.kernel[id]); };
  return !std::ranges::all_of(group, is_copy) && count_copies(launch.kernel, group) > 1 &&
         std::ranges::all_of(ir::buffers_in(launch.kernel, group).writes, is_apart);
}

ir::Region overlap(PlainLaunch& launch, const ir::Region& region) {
  ir::Kernel& kernel = launch.kernel;
  ir::Region result;
  for (auto first = region.begin(); first != region.end();) {
    auto end = first + 1;
    const bool starts = is_transfer(launch, *first);
    for (auto next = end; starts && next != region.end(); ++next) {
      if (is_transfer(launch, *next)) {
        end = next + 1;
      } else if (!may_stand_between(launch, kernel[*next])) {
        break;
      }
    }
    ir::Region group(std::exchange(first, end), end);
    if (!starts || !can_overlap(launch, group)) {
      result.insert(result.end(), group.begin(), group.end());
      continue;
    }
    Emitter emit(kernel, kernel[group.front()].location);
    // The barriers that go may also have kept a copy from overwriting what others still read.
    result.push_back(emit.block_barrier());
    start_copies(emit, group, add_future(launch, "started", count_copies(kernel, group)),
                 emit.integer(0));
    result.insert(result.end(), group.begin(), group.end());
    finish_copies(launch, emit, group, result);
  }
  return result;
}

}  // namespace

void overlap_copies(ir::Kernel& kernel) {
  rewrite_plain_launches(kernel, Order::OutermostFirst, overlap);
}

}  // namespace croq::codegen
