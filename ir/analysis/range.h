#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>

#include "ir/kernel.h"

namespace croq::ir {

/// A closed interval. A `U64` is held in the bits of an `int64_t`, so one that may reach 2^63 has a
/// negative `low`.
struct Range {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;

  bool fits_int() const { return low >= INT32_MIN && high <= INT32_MAX; }
  std::optional<int64_t> point() const { return low == high ? std::optional(low) : std::nullopt; }
  bool operator==(const Range&) const = default;
};

Range range_of(Type type);

constexpr int64_t kMaxAlignment = int64_t{1} << 30;
/// The greatest power of two that divides it, up to `kMaxAlignment`.
int64_t alignment_of(int64_t value);

/// What holds of every value that an integer expression takes.
struct Bounds {
  Range range;
  /// A power of two that divides it.
  int64_t alignment = 1;
  /// Whether the exact result of this very operation can leave its type.
  bool may_wrap = false;
};

/// Interval and alignment analysis of integer expressions, with the meaning that `apply_integer`
/// gives them: a result that may wrap can be any value of its type. It assumes only that no divisor
/// is zero. The kernel may grow while this is in use.
class RangeAnalysis {
 public:
  /// Asked about each node first. A leaf of which it says nothing is any value of its type.
  using Known = std::function<std::optional<Bounds>(ExprId)>;

  RangeAnalysis(const Kernel& kernel, Known known) : kernel_(kernel), known_(std::move(known)) {}

  Bounds of(ExprId id);
  /// For when `known` has changed its answers.
  void forget() { derived_.clear(); }

 private:
  Bounds derive(ExprId id);

  const Kernel& kernel_;
  Known known_;
  std::unordered_map<uint32_t, Bounds> derived_;
};

}  // namespace croq::ir
