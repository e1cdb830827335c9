#include "codegen/print/participants.h"

#include "ir/fragment_layout.h"

namespace croq::codegen {
namespace {

using ir::Scope;

Term block_size(Function& function) {
  if (function.plan->threads) return *function.plan->threads;
  return function.let("threads", "blockDim.x", {1, function.algebra.thread().range().high + 1});
}

/// The arguments with which the device header finds the participants: this thread, its unit and
/// the mask.
std::string describe_participants(Function& function, const ir::Participants& participants) {
  const Term threads = block_size(function);
  Term first = 0;
  Term last = threads;
  if (participants.scope < Scope::Block) {
    const int unit = ir::unit_size(participants.scope, 0);
    first = function.algebra.thread() / unit * unit;
    last = min(first + unit, threads);
  }
  const ir::ExprId mask = essential_mask(function.algebra, participants.mask);
  function.about_other_thread = true;
  const std::string test = mask ? function.value(mask) : "true";
  function.about_other_thread = false;
  return fmt::format("{0}, {1}, {2}, [&](int {0}) {{ return {3}; }}", function.thread_name,
                     function.index(first), function.index(last), test);
}

/// The barrier's number in each unit, as a function of the thread.
std::string barrier_id(Function& function, const FixedParticipants& participants) {
  const auto id_of = [&](int unit) {
    return function.plan->barrier_ids.at(participants.run_in(unit));
  };
  const int last = participants.units.back();
  if (participants.units.size() == 1) return std::to_string(id_of(last));
  const Term unit = function.algebra.thread() / participants.unit;
  std::string choice;
  bool in_order = true;
  for (const int nth : participants.units) {
    in_order &= id_of(nth) - nth == id_of(last) - last;
    if (nth != last)
      choice += fmt::format("{} == {} ? {} : ", function.operand(unit), nth, id_of(nth));
  }
  return in_order ? function.index(unit + id_of(last) - last)
                  : choice + std::to_string(id_of(last));
}

}  // namespace

Members print_members(Function& function, const ir::Participants& participants) {
  Algebra& algebra = function.algebra;
  if (participants.scope == Scope::Grid) {
    const Term threads = block_size(function);
    const Range blocks{0, INT32_MAX / threads.range().high - 1};
    return {function.let("block", "blockIdx.x", blocks) * threads + algebra.thread(),
            function.let("blocks", "gridDim.x", {1, blocks.high}) * threads};
  }
  const ir::Participants in_block{std::min(participants.scope, Scope::Block), participants.mask};
  if (const auto fixed = fix_participants(algebra, in_block, function.plan->threads)) {
    if (fixed->run.size == 1) return {};
    const Term rank = algebra.thread() % fixed->unit - fixed->run.first;
    return {function.let("rank", rank, {0, fixed->run.size - 1}), fixed->run.size};
  }
  if (in_block.scope == Scope::Block && !essential_mask(algebra, participants.mask)) {
    return {algebra.thread(), block_size(function)};
  }
  const std::string description = describe_participants(function, in_block);
  const std::string found = function.out.claim("team");
  function.out.line("const cq::Members {} = cq::find_members({});", found, description);
  const Range threads = algebra.thread().range();
  return {function.let("rank", found + ".rank", threads),
          function.let("size", found + ".size", {1, threads.high + 1})};
}

void print_barrier(Function& function, const ir::Participants& participants,
                   const BarrierContext& context) {
  Writer& out = function.out;
  if (participants.scope == Scope::Grid)
    return out.line("cq::sync_grid({});", context.grid_counter);
  if (participants.scope == Scope::Cluster && function.plan->features.clusters)
    return out.line("cq::sync_cluster();");
  const ir::Participants in_block{std::min(participants.scope, Scope::Block), participants.mask};
  const auto fixed = function.plan->hardware_participants(function.algebra, in_block);
  if (fixed && fixed->run.size == 1) return;
  if ((in_block.scope == Scope::Block && !essential_mask(function.algebra, participants.mask)) ||
      (fixed && fixed->run.size == function.plan->threads && participants.scope != Scope::Warp)) {
    return out.line("cq::sync_block{}();", context.in_role ? "_from_role" : "");
  }
  if (!fixed) {
    const std::string description = describe_participants(function, in_block);
    return out.line("cq::meet({}, {});", context.flags, description);
  }
  const ThreadRun run = fixed->run;
  if (run.size == ir::kWarpSize) return out.line("cq::sync_lanes();");
  if (run.size < ir::kWarpSize) {
    return out.line("cq::sync_lanes({:#x}u);", ((1U << run.size) - 1) << run.first % ir::kWarpSize);
  }
  out.line("cq::sync_{}({}{}, {});", context.splits_warps ? "named" : "warps",
           context.gates_argument(), barrier_id(function, *fixed), run.size);
}

}  // namespace croq::codegen
