#include "interp/step.h"

namespace croq::interp {

void split_strand(Block& block, Strand& strand, const ThreadSet& kept, uint32_t pc) {
  const ThreadSet others = strand.crew.set() - kept;
  if (others.empty()) return;
  block.strands.push_back(std::make_unique<Strand>(Strand{Crew(others), pc}));
  strand.crew = Crew(strand.crew.set() & kept);
}

int64_t narrow_to_first(Block& block, Strand& strand, Lanes lanes) {
  const int64_t first = lanes.integer(0);
  if (!lanes.uniform()) {
    const auto alike = [&](int lane) { return lanes.integer(lane) == first; };
    split_strand(block, strand, threads_where(strand.crew, alike), strand.pc);
  }
  return first;
}

bool narrow_to_team(Gang& gang, Block& block, Strand& strand, const ir::Team& team) {
  for (ThreadSet left = strand.crew.set(); !left.empty();) {
    const ThreadSet members = gang.team_of(block, team, left.first()) & block.live;
    if (strand.alone || members.within(strand.crew.set())) {
      split_strand(block, strand, members, strand.pc);
      strand.alone = false;
      return true;
    }
    left = left - members;
  }
  strand.state = Strand::State::Gathering;
  return false;
}

void resume(Strand& strand) {
  strand.state = Strand::State::Ready;
  ++strand.pc;
}

}  // namespace croq::interp
