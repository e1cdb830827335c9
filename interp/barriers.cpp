#include <fmt/core.h>

#include <algorithm>

#include "interp/step.h"
#include "ir/query.h"
#include "support/codes/fault.h"

namespace croq::interp {
namespace {

using State = Strand::State;

/// The blocks that a barrier of this scope spans.
std::span<Block> blocks_of(Gang& gang, const Block& block, ir::Scope scope) {
  const std::span<Block> all = gang.blocks;
  if (scope == ir::Scope::Grid) return all;
  const size_t size = scope == ir::Scope::Cluster ? gang.op->cluster_size : 1;
  const size_t first = block.rank / size * size;
  return all.subspan(first, std::min(size, all.size() - first));
}

struct Meeting {
  ThreadSet team;
  ir::Scope scope;

  bool holds(const Strand& strand) const {
    const bool same_blocks =
        std::max(strand.scope, ir::Scope::Block) == std::max(scope, ir::Scope::Block);
    return strand.state == State::AtBarrier && strand.team == team && same_blocks;
  }

  /// Those at instruction `pc`, or at any.
  ThreadSet arrived(const Block& block, std::optional<uint32_t> pc = std::nullopt) const {
    ThreadSet threads;
    for (const auto& strand : block.strands) {
      if (holds(*strand) && strand->pc == pc.value_or(strand->pc))
        threads = threads | strand->crew.set();
    }
    return threads;
  }
};

void check_convergence(Gang& gang, const Block& block, const Strand& strand,
                       const Meeting& meeting) {
  const ir::Stmt& stmt = gang.context.kernel[gang.stmt_of(strand)];
  const auto* barrier = std::get_if<ir::Barrier>(&stmt.op);
  if (barrier != nullptr && barrier->origin != ir::Origin::Written) return;
  const ThreadSet due = gang.role_of(block, gang.stmt_of(strand), strand.crew[0]) & meeting.team;
  const ThreadSet absent = due - block.yielded - meeting.arrived(block, strand.pc);
  if (absent.empty() || !gang.context.reporter.wants(codes::kBarrierDivergent, stmt.location))
    return;
  gang.context.reporter.add(divergent_barrier(gang, block, strand, absent));
}

/// How many conditions and loops are around a strand's statement.
int depth_of(const Gang& gang, const Strand& strand) {
  int depth = 0;
  const Program& program = gang.context.analysis.program;
  for (ir::StmtId at = gang.stmt_of(strand); at; at = program[at].parent) ++depth;
  return depth;
}

/// The hardware lets threads leave the barrier of a warp, a block or a cluster. Any other counts.
bool does_without_leavers(const Gang& gang, const Strand& strand) {
  const auto* barrier = std::get_if<ir::Barrier>(&gang.context.kernel[gang.stmt_of(strand)].op);
  if (barrier == nullptr || strand.scope == ir::Scope::Cluster) return true;
  if (strand.scope == ir::Scope::Grid) return false;
  const bool whole_block = strand.team == ThreadSet::range(0, gang.threads) &&
                           ir::literal_value(gang.context.kernel, gang.op->threads);
  return whole_block || (!barrier->team.mask && strand.scope != ir::Scope::Warpgroup);
}

void report_leavers(Gang& gang, const Block& block, const Strand& strand, const Block& deserted,
                    const ThreadSet& gone) {
  const ir::StmtId stmt = gang.stmt_of(strand);
  const Context& context = gang.context;
  const Moment leavers = gang.moment(deserted, gone, stmt);
  Finding finding(codes::kBarrierDivergent, context.kernel[stmt].location,
                  fmt::format("this barrier waits for {}, which left the launch",
                              &deserted == &block ? describe(gone) : context.describe(leavers)));
  finding.label = "reached by " + context.describe(gang.moment(block, strand.crew.set(), stmt));
  finding.hint =
      "only the barrier of a whole warp, block or cluster does without threads that have left; "
      "guard their work with an `if` instead of `yield`";
  gang.context.reporter.add(std::move(finding));
}

void check_nobody_left(Gang& gang, const Block& block, const Meeting& meeting) {
  for (const Block& member : blocks_of(gang, block, meeting.scope)) {
    const ThreadSet gone = meeting.team & member.yielded;
    if (gone.empty()) continue;
    for (const auto& strand : block.strands) {
      if (meeting.holds(*strand) && !does_without_leavers(gang, *strand))
        return report_leavers(gang, block, *strand, member, gone);
    }
  }
}

void open_if_complete(Gang& gang, const Block& block, const Meeting& meeting) {
  const std::span<Block> blocks = blocks_of(gang, block, meeting.scope);
  for (const Block& member : blocks) {
    if (!(meeting.team & member.live).within(meeting.arrived(member))) return;
  }
  check_nobody_left(gang, block, meeting);
  Clock clock = gang.clocks.nothing();
  for (const Block& member : blocks) {
    // Threads that have left count as arrived, and what they did is over.
    gang.clocks.release(member.rank, meeting.team, clock);
    std::vector<const Strand*> present;
    for (const auto& strand : member.strands) {
      if (meeting.holds(*strand)) present.push_back(strand.get());
    }
    // Of barriers that pair wrongly, the most deeply nested is the likely mistake.
    std::stable_sort(present.begin(), present.end(), [&](const Strand* left, const Strand* right) {
      return depth_of(gang, *left) > depth_of(gang, *right);
    });
    for (const Strand* strand : present) check_convergence(gang, member, *strand, meeting);
  }
  for (Block& member : blocks) {
    gang.clocks.unite(member.rank, meeting.team, clock);
    if (Observer* observer = gang.context.options.observer) {
      observer->on_barrier_opened(member.rank, meeting.team);
    }
    for (const auto& strand : member.strands) {
      if (!meeting.holds(*strand)) continue;
      strand->state = State::Ready;
      // A barrier inside a call goes on with that call.
      if (!member.calls.contains(strand->crew[0])) ++strand->pc;
    }
  }
}

}  // namespace

Finding divergent_barrier(Gang& gang, const Block& block, const Strand& strand,
                          const ThreadSet& absent) {
  const Context& context = gang.context;
  const ir::StmtId stmt = gang.stmt_of(strand);
  Finding finding(codes::kBarrierDivergent, context.kernel[stmt].location,
                  fmt::format("this barrier is not reached by {}", describe(absent)));
  finding.label = "reached by " + context.describe(gang.moment(block, strand.crew.set(), stmt));
  for (ir::StmtId at = stmt; at; at = context.analysis.program[at].parent) {
    if (!std::holds_alternative<ir::If>(context.kernel[at].op)) continue;
    finding.related.push_back({context.kernel[at].location, "the threads part here"});
    finding.hint = fmt::format("move the barrier out of the `if` on line {}",
                               context.kernel[at].location.line);
    break;
  }
  if (finding.hint.empty())
    finding.hint = "give every thread the same number of iterations, and guard the work instead";
  for (const auto& other : block.strands) {
    if (!other->crew.set().meets(absent) || other->state == State::Finished) continue;
    const Moment moment = gang.moment(block, other->crew.set() & absent, gang.stmt_of(*other));
    finding.related.push_back(
        {moment.location, "meanwhile, waiting here: " + context.describe(moment)});
    return finding;
  }
  finding.label += "; the others have finished";
  return finding;
}

void check_whole_team(const Step& step, const Strand& strand, const ir::Team& team) {
  const ThreadSet absent = step.gang.team_of(step.block, team, step.crew[0]) - step.crew.set();
  if (absent.empty() || !step.context.reporter.wants(codes::kBarrierDivergent, step.location()))
    return;
  Finding finding = divergent_barrier(step.gang, step.block, strand, absent);
  finding.message = fmt::format("this operation is shared with {}, which never {} it",
                                describe(absent), absent.size() == 1 ? "reaches" : "reach");
  finding.hint = "let all the threads that share it run it together, under the same conditions";
  step.context.reporter.add(std::move(finding));
}

void wait_at_barrier(Gang& gang, Block& block, Strand& strand, const ir::Team& team) {
  if (team.scope == ir::Scope::Thread) return resume(strand);
  const Meeting meeting{gang.team_of(block, team, strand.crew[0]), team.scope};
  split_strand(block, strand, meeting.team, strand.pc);
  strand.state = State::AtBarrier;
  strand.team = meeting.team;
  strand.scope = meeting.scope;
  open_if_complete(gang, block, meeting);
}

void leave_launch(Gang& gang, Block& block, Strand& strand, bool yields) {
  strand.state = State::Finished;
  block.live = block.live - strand.crew.set();
  if (yields) block.yielded = block.yielded | strand.crew.set();
  if (block.live.empty()) check_nothing_incoming(gang, block);
  for (Block& other : gang.blocks) {
    for (const auto& waiting : other.strands) {
      if (&other == &block && waiting->state == State::Gathering) waiting->state = State::Ready;
      if (waiting->state != State::AtBarrier) continue;
      if (&other == &block || waiting->scope > ir::Scope::Block) {
        open_if_complete(gang, other, {waiting->team, waiting->scope});
      }
    }
  }
}

}  // namespace croq::interp
