#include "interp/state/thread_set.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/fragment_layout.h"
#include "support/text.h"

namespace croq::interp {

ThreadSet ThreadSet::range(int begin, int end) {
  const auto below = [](int count) {
    return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << std::max(count, 0)) - 1;
  };
  ThreadSet set;
  for (int at = begin / 64; at < static_cast<int>(kWords) && at * 64 < end; ++at) {
    set.words_[at] = below(end - at * 64) & ~below(begin - at * 64);
  }
  return set;
}

int ThreadSet::size() const {
  int count = 0;
  // Without the instruction a count is a call, so the empty words at the end are left out.
  size_t end = kWords;
  while (end > 0 && words_[end - 1] == 0) --end;
  for (size_t at = 0; at < end; ++at) count += std::popcount(words_[at]);
  return count;
}

int ThreadSet::first() const {
  for (size_t at = 0; at < kWords; ++at) {
    if (words_[at] != 0) return static_cast<int>(at * 64) + std::countr_zero(words_[at]);
  }
  return -1;
}

std::string describe(const ThreadSet& threads) {
  constexpr size_t kMaxRanges = 4;
  const int first = threads.first();
  const int count = threads.size();
  if (count == 0) return "no thread";
  if (count == 1) return fmt::format("thread {}", first);
  if (first % count == 0 && threads == ThreadSet::range(first, first + count)) {
    if (count == ir::kWarpgroupSize) return fmt::format("warpgroup {}", first / count);
    if (count == ir::kWarpSize) return fmt::format("warp {}", first / count);
  }
  std::vector<std::pair<int, int>> ranges;
  threads.each([&](int thread) {
    if (ranges.empty() || ranges.back().second != thread - 1) ranges.emplace_back(thread, thread);
    ranges.back().second = thread;
  });
  std::vector<std::string> parts;
  for (const auto& [low, high] : ranges) {
    if (parts.size() == kMaxRanges)
      return fmt::format("threads {}, ... ({} in all)", joined(parts), count);
    parts.push_back(low == high ? std::to_string(low) : fmt::format("{}-{}", low, high));
  }
  return "threads " + joined(parts);
}

ActiveLanes::ActiveLanes(const ThreadSet& threads) : set_(threads), threads_(threads.size()) {
  uint16_t* next = threads_.data();
  threads.each([&](int thread) { *next++ = static_cast<uint16_t>(thread); });
}

}  // namespace croq::interp
