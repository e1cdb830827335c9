#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <utility>

namespace croq::debugger {

/// The number of steps since a run began.
using Tick = int64_t;

/// Saved states by time, within a budget of memory. When it is spent, they are thinned out so that
/// they lie densest around the newest. The state at time 0 is never dropped.
template <typename State>
class Checkpoints {
 public:
  static constexpr int64_t kMaxBytes = int64_t{1} << 30;
  static constexpr int64_t kMaxBytesEach = kMaxBytes / 4;
  static constexpr size_t kMaxCount = 256;

  /// Allows what `kMaxCount` states of `lasting_bytes` take, so that a small kernel never needs
  /// much memory however long it runs, but always enough for a few of `whole_bytes`.
  void set_budget(int64_t lasting_bytes, int64_t whole_bytes) {
    constexpr int64_t kLeastBytes = kMaxBytes / 8;
    constexpr int64_t kLeastCount = 8;
    const int64_t wanted =
        std::max(lasting_bytes * static_cast<int64_t>(kMaxCount), whole_bytes * kLeastCount);
    budget_ = std::clamp(wanted, kLeastBytes, kMaxBytes);
  }

  void add(Tick tick, State state, int64_t bytes) {
    saved_.insert_or_assign(tick, Entry{std::move(state), bytes});
    while (saved_.size() > 2 && (saved_.size() > kMaxCount || total_bytes() > budget_)) {
      drop_least_useful(tick);
    }
  }

  bool has(Tick tick) const { return saved_.contains(tick); }

  /// The latest that is not after `tick`; time 0 and null if there is none.
  std::pair<Tick, const State*> latest(Tick tick) const {
    const auto after = saved_.upper_bound(tick);
    if (after == saved_.begin()) return {0, nullptr};
    return {std::prev(after)->first, &std::prev(after)->second.state};
  }

  void drop_after(Tick tick) { saved_.erase(saved_.upper_bound(tick), saved_.end()); }
  void clear() { saved_.clear(); }

 private:
  struct Entry {
    State state;
    int64_t bytes;
  };

  int64_t total_bytes() const {
    int64_t total = 0;
    for (const auto& [tick, entry] : saved_) total += entry.bytes;
    return total;
  }

  /// Drops the one that leaves the smallest gap for its distance from `newest`.
  void drop_least_useful(Tick newest) {
    auto chosen = saved_.end();
    double least = 0;
    for (auto at = std::next(saved_.begin()); at != saved_.end(); ++at) {
      if (at->first == newest) continue;
      const Tick next = std::next(at) != saved_.end() ? std::next(at)->first : at->first;
      const auto gap = static_cast<double>(next - std::prev(at)->first);
      const double loss =
          gap / static_cast<double>(std::max(at->first - newest, newest - at->first));
      if (chosen == saved_.end() || loss < least) {
        chosen = at;
        least = loss;
      }
    }
    saved_.erase(chosen);
  }

  std::map<Tick, Entry> saved_;
  int64_t budget_ = kMaxBytes;
};

}  // namespace croq::debugger
