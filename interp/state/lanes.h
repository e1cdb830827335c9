#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "interp/state/allocation.h"
#include "interp/state/thread_set.h"

namespace croq::interp {

/// One value for each lane of a set of active threads, or one for them all. It lasts for one step.
struct Lanes {
  const Scalar* values = nullptr;
  /// Null when all are clean.
  const Taint* taints = nullptr;
  /// 0 when uniform, otherwise 1.
  int step = 0;

  bool uniform() const { return step == 0; }
  Scalar operator[](int lane) const { return values[lane * step]; }
  int64_t integer(int lane) const { return values[lane * step].integer; }
  double real(int lane) const { return values[lane * step].real; }
  Taint taint(int lane) const { return taints != nullptr ? taints[lane * step] : kClean; }
};

/// Memory for the lanes of one step.
class Scratch {
 public:
  /// Uninitialised room for at most one `T` a thread.
  template <typename T>
  T* take(int count) {
    const size_t words = (count * sizeof(T) + sizeof(Scalar) - 1) / sizeof(Scalar);
    if (used_ + words > kChunkWords) next_chunk();
    used_ += words;
    return reinterpret_cast<T*>(current_ + used_ - words);
  }

  Lanes uniform(Scalar value) {
    auto* slot = take<Scalar>(1);
    *slot = value;
    return {slot};
  }

  void reset() {
    chunks_used_ = 0;
    used_ = kChunkWords;
  }

 private:
  static constexpr size_t kChunkWords = size_t{8} * kMaxBlockThreads;

  void next_chunk() {
    if (chunks_used_ == chunks_.size()) chunks_.push_back(std::make_unique<Scalar[]>(kChunkWords));
    current_ = chunks_[chunks_used_++].get();
    used_ = 0;
  }

  std::vector<std::unique_ptr<Scalar[]>> chunks_;
  Scalar* current_ = nullptr;
  size_t chunks_used_ = 0;
  size_t used_ = kChunkWords;
};

/// One variable of a block's threads. Those last given a uniform value hold it in common, so that
/// uniform code costs the same for any number of threads.
class Register {
 public:
  void reset(int threads, Scalar value, Taint taint);

  /// The result may point into the register.
  Lanes read(const ActiveLanes& active, Scratch& scratch);
  void write(const ActiveLanes& active, Lanes lanes);

  Scalar value_of(int thread) const { return sharers_.has(thread) ? common_ : values_[thread]; }
  Taint taint_of(int thread) const {
    if (sharers_.has(thread)) return common_taint_;
    return taints_.empty() ? kClean : taints_[thread];
  }

 private:
  /// Gives these sharers their own copies.
  void spread(const ThreadSet& threads);

  Scalar common_;
  Taint common_taint_ = kNeverWritten;
  int threads_ = 0;
  ThreadSet sharers_ = ThreadSet::all();
  std::vector<Scalar> values_;
  /// Empty while no thread's own value has been tainted.
  std::vector<Taint> taints_;
};

}  // namespace croq::interp
