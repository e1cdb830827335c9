#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/target.h"

namespace croq::interp {

using ir::kMaxBlockThreads;

/// Some of one block's threads.
class ThreadSet {
 public:
  static ThreadSet range(int begin, int end);
  static ThreadSet all() {
    ThreadSet set;
    set.words_.fill(~uint64_t{0});
    return set;
  }
  static ThreadSet only(int thread) {
    ThreadSet set;
    set.add(thread);
    return set;
  }

  void add(int thread) { words_[thread / 64] |= uint64_t{1} << thread % 64; }
  bool has(int thread) const { return (words_[thread / 64] >> thread % 64 & 1) != 0; }
  bool empty() const { return !meets(*this); }
  int size() const;
  /// -1 if there is none.
  int first() const;

  bool meets(const ThreadSet& other) const {
    uint64_t common = 0;
    for (size_t at = 0; at < kWords; ++at) common |= words_[at] & other.words_[at];
    return common != 0;
  }
  bool within(const ThreadSet& other) const {
    uint64_t outside = 0;
    for (size_t at = 0; at < kWords; ++at) outside |= words_[at] & ~other.words_[at];
    return outside == 0;
  }

  friend ThreadSet operator|(ThreadSet left, const ThreadSet& right) {
    for (size_t at = 0; at < kWords; ++at) left.words_[at] |= right.words_[at];
    return left;
  }
  friend ThreadSet operator&(ThreadSet left, const ThreadSet& right) {
    for (size_t at = 0; at < kWords; ++at) left.words_[at] &= right.words_[at];
    return left;
  }
  friend ThreadSet operator-(ThreadSet left, const ThreadSet& right) {
    for (size_t at = 0; at < kWords; ++at) left.words_[at] &= ~right.words_[at];
    return left;
  }
  bool operator==(const ThreadSet&) const = default;

  template <typename Visit>
  void each(Visit visit) const {
    for (size_t at = 0; at < kWords; ++at) {
      for (uint64_t bits = words_[at]; bits != 0; bits &= bits - 1) {
        visit(static_cast<int>(at * 64) + std::countr_zero(bits));
      }
    }
  }

 private:
  static constexpr size_t kWords = kMaxBlockThreads / 64;
  std::array<uint64_t, kWords> words_{};
};

/// "thread 5", "warpgroup 1", "threads 0-31, 64".
std::string describe(const ThreadSet& threads);

/// The threads that execute a statement together, each as a numbered lane.
class ActiveLanes {
 public:
  ActiveLanes() = default;
  explicit ActiveLanes(const ThreadSet& threads);

  const ThreadSet& set() const { return set_; }
  int size() const { return static_cast<int>(threads_.size()); }
  std::span<const uint16_t> threads() const { return threads_; }
  int operator[](int lane) const { return threads_[lane]; }
  /// Whether lane `n` is thread `first + n`.
  bool contiguous() const { return threads_.back() - threads_.front() + 1 == size(); }

 private:
  ThreadSet set_;
  std::vector<uint16_t> threads_;
};

}  // namespace croq::interp
