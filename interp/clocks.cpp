#include "interp/clocks.h"

#include <algorithm>

namespace croq::interp {

void join(Clock& into, const Clock& other) {
  Time* __restrict mine = into.data();
  const Time* __restrict theirs = other.data();
  const size_t count = other.size();
  for (size_t actor = 0; actor < count; ++actor) mine[actor] = std::max(mine[actor], theirs[actor]);
}

void Clocks::reset(int blocks, int block_threads, int signals_per_block, bool async_copies) {
  const int threads = blocks * block_threads;
  now_ = 1;
  block_threads_ = block_threads;
  block_warps_ = (block_threads + 31) / 32;
  signals_ = signals_per_block;
  async_copies_ = async_copies;
  copy_base_ = threads;
  mma_base_ = copy_base_ + (async_copies ? threads : 0);
  signal_base_ = mma_base_ + blocks * block_warps_;
  actors_ = signal_base_ + blocks * signals_;
  circles_.assign(blocks, {{ThreadSet::range(0, block_threads), nothing()}});
  copies_done_.assign(threads, 0);
  mmas_done_.assign(threads, 0);
}

void Clocks::release(int block, const ThreadSet& threads, Clock& into) {
  for (const Circle& circle : circles_[block]) {
    if (circle.threads.meets(threads)) join(into, circle.clock);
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
  std::vector<Circle>& circles = circles_[block];
  for (size_t nth = circles.size(); nth-- > 0;) {
    if (!circles[nth].threads.meets(threads)) continue;
    if (!circles[nth].threads.within(threads)) {
      circles.push_back({circles[nth].threads - threads, circles[nth].clock});
      circles[nth].threads = circles[nth].threads & threads;
    }
    join(circles[nth].clock, from);
  }
}

void Clocks::unite(int block, const ThreadSet& threads, const Clock& from) {
  std::vector<Circle>& circles = circles_[block];
  for (Circle& circle : circles) circle.threads = circle.threads - threads;
  std::erase_if(circles, [](const Circle& circle) { return circle.threads.empty(); });
  circles.push_back({threads, from});
}

}  // namespace croq::interp
