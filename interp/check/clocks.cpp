#include "interp/check/clocks.h"

#include <algorithm>

#include "support/invariant.h"

namespace croq::interp {

void join(Clock& into, const Clock& other) {
  CROQ_INVARIANT(other.size() <= into.size(), "a clock has room for every actor");
  Time* __restrict mine = into.data();
  const Time* __restrict theirs = other.data();
  const size_t count = other.size();
  for (size_t actor = 0; actor < count; ++actor) mine[actor] = std::max(mine[actor], theirs[actor]);
}

void Clocks::reset(int blocks, int block_threads, int signals_per_block, bool async_copies) {
  const int threads = blocks * block_threads;
  now_ = 1;
  block_threads_ = block_threads;
  block_warps_ = (block_threads + ir::kWarpSize - 1) / ir::kWarpSize;
  signals_ = signals_per_block;
  async_copies_ = async_copies;
  copy_base_ = threads;
  mma_base_ = copy_base_ + (async_copies ? threads : 0);
  signal_base_ = mma_base_ + blocks * block_warps_;
  actors_ = signal_base_ + blocks * signals_;
  clock_groups_.assign(blocks, {{ThreadSet::range(0, block_threads), nothing()}});
  copies_done_.assign(threads, 0);
  mmas_done_.assign(threads, 0);
}

void Clocks::release(int block, const ThreadSet& threads, Clock& into) {
  for (const ClockGroup& clock_group : clock_groups_[block]) {
    if (clock_group.threads.meets(threads)) join(into, clock_group.clock);
  }
  const Time stamp = tick();
  threads.each([&](int thread) {
    into[thread_actor(block, thread)] = stamp;
    Time& mma = into[mma_actor(block, thread)];
    mma = std::max(mma, mmas_done(block, thread));
    if (async_copies_) into[copy_actor(block, thread)] = copies_done(block, thread);
  });
}

void Clocks::acquire(int block, const ThreadSet& threads, const Clock& from) {
  std::vector<ClockGroup>& clock_groups = clock_groups_[block];
  for (size_t nth = clock_groups.size(); nth-- > 0;) {
    if (!clock_groups[nth].threads.meets(threads)) continue;
    if (!clock_groups[nth].threads.within(threads)) {
      clock_groups.push_back({clock_groups[nth].threads - threads, clock_groups[nth].clock});
      clock_groups[nth].threads = clock_groups[nth].threads & threads;
    }
    join(clock_groups[nth].clock, from);
  }
}

void Clocks::unite(int block, const ThreadSet& threads, const Clock& from) {
  std::vector<ClockGroup>& clock_groups = clock_groups_[block];
  for (ClockGroup& clock_group : clock_groups) clock_group.threads = clock_group.threads - threads;
  std::erase_if(clock_groups,
                [](const ClockGroup& clock_group) { return clock_group.threads.empty(); });
  clock_groups.push_back({threads, from});
}

}  // namespace croq::interp
