#pragma once

#include <cstddef>
#include <cstdint>

namespace croq::interp {

/// SplitMix64: the same numbers on every platform, and any element without those before it.
inline uint64_t mix(uint64_t value) {
  value += 0x9E3779B97F4A7C15;
  value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
  value = (value ^ value >> 27) * 0x94D049BB133111EB;
  return value ^ value >> 31;
}

/// Where the numbers for the n-th parameter begin.
inline uint64_t key_of(uint64_t seed, size_t parameter) { return mix(mix(seed) + parameter); }

class Random {
 public:
  explicit Random(uint64_t key) : next_(mix(key)) {}

  /// From 0 to below `count`.
  uint64_t below(uint64_t count) { return mix(next_++) % count; }
  /// From 0 to below 1.
  double fraction() { return static_cast<double>(mix(next_++) >> 11) * 0x1p-53; }

 private:
  uint64_t next_;
};

}  // namespace croq::interp
