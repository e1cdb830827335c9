#include "interp/execute/execute.h"

namespace croq::interp {

void diverge(Block& block, ConvergedThreads& converged, const ThreadSet& kept, uint32_t pc) {
  const ThreadSet others = converged.active.set() - kept;
  if (others.empty()) return;
  block.converged_sets.push_back(
      std::make_unique<ConvergedThreads>(ConvergedThreads{ActiveLanes(others), pc}));
  converged.active = ActiveLanes(converged.active.set() & kept);
}

int64_t narrow_to_first(Block& block, ConvergedThreads& converged, Lanes lanes) {
  const int64_t first = lanes.integer(0);
  if (!lanes.uniform()) {
    const auto alike = [&](int lane) { return lanes.integer(lane) == first; };
    diverge(block, converged, threads_where(converged.active, alike), converged.pc);
  }
  return first;
}

bool narrow_to_participants(ResidentBlocks& resident, Block& block, ConvergedThreads& converged,
                            const ir::Participants& participants) {
  for (ThreadSet left = converged.active.set(); !left.empty();) {
    const ThreadSet members =
        resident.participants_of(block, participants, left.first()) & block.live;
    if (converged.alone || members.within(converged.active.set())) {
      diverge(block, converged, members, converged.pc);
      converged.alone = false;
      return true;
    }
    left = left - members;
  }
  converged.state = ConvergedThreads::State::Gathering;
  return false;
}

void resume(ConvergedThreads& converged) {
  converged.state = ConvergedThreads::State::Ready;
  ++converged.pc;
}

}  // namespace croq::interp
