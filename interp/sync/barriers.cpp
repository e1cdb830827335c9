#include <fmt/core.h>

#include <algorithm>

#include "interp/execute/execute.h"
#include "ir/query.h"
#include "support/codes/fault.h"

namespace croq::interp {
namespace {

using State = ConvergedThreads::State;

/// The blocks that a barrier of this scope spans.
std::span<Block> blocks_of(ResidentBlocks& resident, const Block& block, ir::Scope scope) {
  const std::span<Block> all = resident.blocks;
  if (scope == ir::Scope::Grid) return all;
  const size_t size = scope == ir::Scope::Cluster ? resident.op->cluster_size : 1;
  const size_t first = block.rank / size * size;
  return all.subspan(first, std::min(size, all.size() - first));
}

struct Meeting {
  ThreadSet participants;
  ir::Scope scope;

  bool holds(const ConvergedThreads& converged) const {
    const bool same_blocks =
        std::max(converged.scope, ir::Scope::Block) == std::max(scope, ir::Scope::Block);
    return converged.state == State::AtBarrier && converged.participants == participants &&
           same_blocks;
  }

  /// Those at instruction `pc`, or at any.
  ThreadSet arrived(const Block& block, std::optional<uint32_t> pc = std::nullopt) const {
    ThreadSet threads;
    for (const auto& converged : block.converged_sets) {
      if (holds(*converged) && converged->pc == pc.value_or(converged->pc))
        threads = threads | converged->active.set();
    }
    return threads;
  }
};

void check_convergence(ResidentBlocks& resident, const Block& block,
                       const ConvergedThreads& converged, const Meeting& meeting) {
  const ir::Stmt& stmt = resident.context.kernel[resident.stmt_of(converged)];
  const auto* barrier = std::get_if<ir::Barrier>(&stmt.op);
  if (barrier != nullptr && barrier->origin != ir::Origin::Written) return;
  const ThreadSet due = resident.role_of(block, resident.stmt_of(converged), converged.active[0]) &
                        meeting.participants;
  const ThreadSet absent = due - block.yielded - meeting.arrived(block, converged.pc);
  if (absent.empty() || !resident.context.reporter.wants(codes::kBarrierDivergent, stmt.location))
    return;
  resident.context.reporter.add(divergent_barrier(resident, block, converged, absent));
}

/// How many conditions and loops are around a converged set's statement.
int depth_of(const ResidentBlocks& resident, const ConvergedThreads& converged) {
  int depth = 0;
  const Program& program = resident.context.analysis.program;
  for (ir::StmtId at = resident.stmt_of(converged); at; at = program[at].parent) ++depth;
  return depth;
}

/// The hardware lets threads leave the barrier of a warp, a block or a cluster. Any other counts.
bool does_without_leavers(const ResidentBlocks& resident, const ConvergedThreads& converged) {
  const auto* barrier =
      std::get_if<ir::Barrier>(&resident.context.kernel[resident.stmt_of(converged)].op);
  if (barrier == nullptr || converged.scope == ir::Scope::Cluster) return true;
  if (converged.scope == ir::Scope::Grid) return false;
  const bool whole_block = converged.participants == ThreadSet::range(0, resident.threads) &&
                           ir::literal_value(resident.context.kernel, resident.op->threads);
  return whole_block || (!barrier->participants.mask && converged.scope != ir::Scope::Warpgroup);
}

void report_leavers(ResidentBlocks& resident, const Block& block, const ConvergedThreads& converged,
                    const Block& deserted, const ThreadSet& gone) {
  const ir::StmtId stmt = resident.stmt_of(converged);
  const Context& context = resident.context;
  const Moment leavers = resident.moment(deserted, gone, stmt);
  Finding finding(codes::kBarrierDivergent, context.kernel[stmt].location,
                  fmt::format("this barrier waits for {}, which left the launch",
                              &deserted == &block ? describe(gone) : context.describe(leavers)));
  finding.label =
      "reached by " + context.describe(resident.moment(block, converged.active.set(), stmt));
  finding.hint =
      "only the barrier of a whole warp, block or cluster does without threads that have left; "
      "guard their work with an `if` instead of `yield`";
  resident.context.reporter.add(std::move(finding));
}

void check_nobody_left(ResidentBlocks& resident, const Block& block, const Meeting& meeting) {
  for (const Block& member : blocks_of(resident, block, meeting.scope)) {
    const ThreadSet gone = meeting.participants & member.yielded;
    if (gone.empty()) continue;
    for (const auto& converged : block.converged_sets) {
      if (meeting.holds(*converged) && !does_without_leavers(resident, *converged))
        return report_leavers(resident, block, *converged, member, gone);
    }
  }
}

void open_if_complete(ResidentBlocks& resident, const Block& block, const Meeting& meeting) {
  const std::span<Block> blocks = blocks_of(resident, block, meeting.scope);
  for (const Block& member : blocks) {
    if (!(meeting.participants & member.live).within(meeting.arrived(member))) return;
  }
  check_nobody_left(resident, block, meeting);
  Clock clock = resident.clocks.nothing();
  for (const Block& member : blocks) {
    // Threads that have left count as arrived, and what they did is over.
    resident.clocks.release(member.rank, meeting.participants, clock);
    std::vector<const ConvergedThreads*> present;
    for (const auto& converged : member.converged_sets) {
      if (meeting.holds(*converged)) present.push_back(converged.get());
    }
    // Of barriers that pair wrongly, the most deeply nested is the likely mistake.
    std::stable_sort(present.begin(), present.end(),
                     [&](const ConvergedThreads* left, const ConvergedThreads* right) {
                       return depth_of(resident, *left) > depth_of(resident, *right);
                     });
    for (const ConvergedThreads* converged : present)
      check_convergence(resident, member, *converged, meeting);
  }
  for (Block& member : blocks) {
    resident.clocks.unite(member.rank, meeting.participants, clock);
    if (Observer* observer = resident.context.options.observer) {
      observer->on_barrier_opened(member.rank, meeting.participants);
    }
    for (const auto& converged : member.converged_sets) {
      if (!meeting.holds(*converged)) continue;
      converged->state = State::Ready;
      // A barrier inside a call goes on with that call.
      if (!member.calls.contains(converged->active[0])) ++converged->pc;
    }
  }
}

}  // namespace

Finding divergent_barrier(ResidentBlocks& resident, const Block& block,
                          const ConvergedThreads& converged, const ThreadSet& absent) {
  const Context& context = resident.context;
  const ir::StmtId stmt = resident.stmt_of(converged);
  Finding finding(codes::kBarrierDivergent, context.kernel[stmt].location,
                  fmt::format("this barrier is not reached by {}", describe(absent)));
  finding.label =
      "reached by " + context.describe(resident.moment(block, converged.active.set(), stmt));
  for (ir::StmtId at = stmt; at; at = context.analysis.program[at].parent) {
    if (!std::holds_alternative<ir::If>(context.kernel[at].op)) continue;
    finding.related.push_back({context.kernel[at].location, "the threads part here"});
    finding.hint = fmt::format("move the barrier out of the `if` on line {}",
                               context.kernel[at].location.line);
    break;
  }
  if (finding.hint.empty())
    finding.hint = "give every thread the same number of iterations, and guard the work instead";
  for (const auto& other : block.converged_sets) {
    if (!other->active.set().meets(absent) || other->state == State::Finished) continue;
    const Moment moment =
        resident.moment(block, other->active.set() & absent, resident.stmt_of(*other));
    finding.related.push_back(
        {moment.location, "meanwhile, waiting here: " + context.describe(moment)});
    return finding;
  }
  finding.label += "; the others have finished";
  return finding;
}

void check_all_participate(const Step& step, const ConvergedThreads& converged,
                           const ir::Participants& participants) {
  const ThreadSet absent =
      step.resident.participants_of(step.block, participants, step.active[0]) - step.active.set();
  if (absent.empty() || !step.context.reporter.wants(codes::kBarrierDivergent, step.location()))
    return;
  Finding finding = divergent_barrier(step.resident, step.block, converged, absent);
  finding.message = fmt::format("this operation is shared with {}, which never {} it",
                                describe(absent), absent.size() == 1 ? "reaches" : "reach");
  finding.hint = "let all the threads that share it run it together, under the same conditions";
  step.context.reporter.add(std::move(finding));
}

void wait_at_barrier(ResidentBlocks& resident, Block& block, ConvergedThreads& converged,
                     const ir::Participants& participants) {
  if (participants.scope == ir::Scope::Thread) return resume(converged);
  const Meeting meeting{resident.participants_of(block, participants, converged.active[0]),
                        participants.scope};
  diverge(block, converged, meeting.participants, converged.pc);
  converged.state = State::AtBarrier;
  converged.participants = meeting.participants;
  converged.scope = meeting.scope;
  open_if_complete(resident, block, meeting);
}

void leave_launch(ResidentBlocks& resident, Block& block, ConvergedThreads& converged) {
  converged.state = State::Finished;
  block.live = block.live - converged.active.set();
  if (block.live.empty()) check_nothing_incoming(resident, block);
  for (Block& other : resident.blocks) {
    for (const auto& waiting : other.converged_sets) {
      if (&other == &block && waiting->state == State::Gathering) waiting->state = State::Ready;
      if (waiting->state != State::AtBarrier) continue;
      if (&other == &block || waiting->scope > ir::Scope::Block) {
        open_if_complete(resident, other, {waiting->participants, waiting->scope});
      }
    }
  }
}

}  // namespace croq::interp
