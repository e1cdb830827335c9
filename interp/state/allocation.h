#pragma once

#include <cstdint>
#include <string>

#include "interp/state/zeroed.h"
#include "interp/tensor.h"
#include "ir/memory.h"

namespace croq::interp {

/// Why a value must not be used. It travels with the value through arithmetic and copies, and is
/// reported only when the value decides something or reaches an output. Higher numbers index
/// `Reporter`'s table of causes.
using Taint = uint16_t;
constexpr Taint kClean = 0;
constexpr Taint kNeverWritten = 1;

/// The storage of one buffer, with a taint and a race history for each element. A local or
/// fragment buffer has one instance for each thread or owner, end to end.
class Allocation {
 public:
  std::string name;
  ir::BufferId buffer;
  ir::Storage storage = ir::Storage::Global;
  Location declared;
  /// Its shape is that of one instance.
  Tensor tensor;
  /// How many adjacent copies each element has: four in a one-dimensional fragment.
  int copies = 1;
  int threads_per_instance = INT32_MAX;
  int64_t instance_size = 0;
  /// Whether accesses are checked for races.
  bool watched = false;
  /// Whether its values can affect the run's result.
  bool computed = true;

  /// All that a run can change.
  struct Contents {
    std::vector<std::byte> data;
    std::vector<Taint> taints;
    std::vector<uint32_t> history;
    Taint initial;
    int64_t unwritten;
    int64_t poisoned;
    bool watched;
  };
  Contents save() const;
  void restore(const Contents& saved);

  /// Takes an argument, whose elements count as written.
  void adopt(Tensor elements);
  void allocate(ir::Type type, std::vector<int64_t> shape, int instances);
  /// The same elements, with a copy of the taints and no history.
  Allocation alias() const;
  /// Makes it as it was when allocated.
  void forget();
  /// Makes every element count as written and clean.
  void assume_written();
  void forget_history() { history_.reset(); }

  int64_t size() const { return size_; }
  int element_bytes() const { return element_bytes_; }
  std::byte* element(int64_t at) const { return tensor.data + at * element_bytes_; }
  int64_t instance_start(int thread) const { return thread / threads_per_instance * instance_size; }
  bool holds(const void* address) const {
    return address >= element(0) && address < element(size_);
  }
  /// "tile[3, 5]".
  std::string describe(int64_t at) const;

  bool has_taint() const { return unwritten_ + poisoned_ > 0; }
  int64_t unwritten() const { return unwritten_; }
  int64_t poisoned() const { return poisoned_; }
  Taint taint(int64_t at) const { return taints_ ? taints_[at] ^ initial_ : initial_; }
  void set_taint(int64_t at, Taint value);
  void clear_taints(int64_t first, int64_t count);

  /// For each element, the head of its list in `RaceDetector`.
  uint32_t* history();
  bool has_history() const { return history_ != nullptr; }

 private:
  int64_t size_ = 0;
  int element_bytes_ = 1;
  /// Taints are stored as their difference from this, so that untouched pages stay zero.
  Taint initial_ = kClean;
  ZeroedArray<Taint> taints_;
  int64_t unwritten_ = 0;
  int64_t poisoned_ = 0;
  ZeroedArray<uint32_t> history_;
};

}  // namespace croq::interp
