// Which strand runs next. The lowest instruction goes first, so threads that parted at a branch
// meet again where it ends. A seed other than 0 favours a random strand at each synchronisation.
#include <fmt/core.h>

#include <algorithm>

#include "interp/gang.h"
#include "interp/step.h"
#include "support/codes/fault.h"

namespace croq::interp {
namespace {

using State = Strand::State;

/// After this many steps another strand gets a turn, so that a spinning one starves nobody.
constexpr int64_t kStepsPerTurn = 1 << 15;
constexpr int64_t kStepsPerClockCheck = 1 << 10;

bool can_merge(const Strand& strand) {
  return (strand.state == State::Ready && !strand.alone) || strand.state == State::Gathering;
}

void merge_strands(Block& block) {
  auto& strands = block.strands;
  for (size_t nth = 0; nth < strands.size(); ++nth) {
    Strand& kept = *strands[nth];
    if (!can_merge(kept)) continue;
    ThreadSet joining;
    for (size_t other = nth + 1; other < strands.size(); ++other) {
      if (strands[other]->pc != kept.pc || !can_merge(*strands[other])) continue;
      joining = joining | strands[other]->crew.set();
      strands[other]->state = State::Finished;
    }
    if (joining.empty()) continue;
    kept.crew = Crew(kept.crew.set() | joining);
    kept.state = State::Ready;
  }
  std::erase_if(strands, [](const auto& strand) { return strand->state == State::Finished; });
}

/// The loop that a strand is in or at the head of, or else its statement.
ir::StmtId likely_endless_loop(const Context& context, ir::StmtId stmt) {
  ir::StmtId loop = stmt;
  for (ir::StmtId at = stmt; at; at = context.analysis.program[at].parent) {
    if (std::holds_alternative<ir::While>(context.kernel[at].op)) return at;
    if (std::holds_alternative<ir::For>(context.kernel[at].op)) loop = at;
  }
  return loop;
}

}  // namespace

Strand* Gang::pick(Block& block) {
  if (block.strands.size() == 1 && block.strands[0]->state == State::Ready) {
    return block.strands[0].get();
  }
  merge_strands(block);
  Strand* best = nullptr;
  bool best_favoured = false;
  for (const auto& strand : block.strands) {
    if (strand->state != State::Ready) continue;
    const bool favoured = strand->crew.set().meets(favoured_);
    if (best == nullptr || (favoured == best_favoured ? strand->pc < best->pc : favoured)) {
      best = strand.get();
      best_favoured = favoured;
    }
  }
  return best;
}

Strand* Gang::next_strand() {
  for (size_t tried = 0; tried < blocks.size(); ++tried) {
    if (Strand* strand = pick(blocks[current])) return strand;
    current = (current + 1) % blocks.size();
  }
  for (Block& block : blocks) {
    Strand* lowest = nullptr;
    for (const auto& strand : block.strands) {
      if (strand->state != State::Gathering) continue;
      if (lowest == nullptr || strand->pc < lowest->pc) lowest = strand.get();
    }
    if (lowest == nullptr) continue;
    current = block.rank;
    lowest->state = State::Ready;
    lowest->alone = true;
    return lowest;
  }
  return nullptr;
}

void Gang::change_favourite(const Block& block) {
  if (!block.strands.empty())
    favoured_ = block.strands[random_() % block.strands.size()]->crew.set();
  current = random_() % blocks.size();
  turn_steps_ = 0;
}

void Gang::count_step(Block& block, const Strand& strand) {
  const RunOptions& options = context.options;
  block.steps += (strand.crew.size() + 31) / 32;
  const bool out_of_steps = block.steps > options.step_limit;
  const bool out_of_time = turn_steps_++ % kStepsPerClockCheck == 0 && options.deadline &&
                           std::chrono::steady_clock::now() > *options.deadline;
  const ir::StmtId stmt = stmt_of(strand);
  if (!stmt || (!out_of_steps && !out_of_time)) return;
  Finding finding(codes::kLimitReached, context.kernel[likely_endless_loop(context, stmt)].location,
                  out_of_steps ? fmt::format("stopped at the limit of {} steps for one block; this "
                                             "loop may never end",
                                             options.step_limit)
                               : "stopped here at the time limit");
  finding.label = context.describe(moment(block, strand.crew.set(), stmt));
  finding.hint = out_of_steps ? "if it does end, raise the limit with --max-steps"
                              : "raise the limit with --timeout";
  context.reporter.halt(std::move(finding));
}

void Gang::execute(Block& block, Strand& strand) {
  count_step(block, strand);
  scratch.reset();
  const Time before = clocks.now();
  execute_instruction(*this, block, strand);
  if (context.races.crowded()) compact_histories();
  const bool synchronised = clocks.now() != before;
  if (turn_steps_ >= kStepsPerTurn || (synchronised && context.options.seed != 0)) {
    change_favourite(block);
  }
}

bool Gang::step() {
  if (Strand* strand = next_strand()) {
    execute(blocks[current], *strand);
    return true;
  }
  if (std::any_of(blocks.begin(), blocks.end(),
                  [](const Block& block) { return !block.live.empty(); })) {
    context.reporter.halt(explain_deadlock(*this));
  }
  for (const Block& block : blocks) check_nothing_pending(*this, block);
  return false;
}

}  // namespace croq::interp
