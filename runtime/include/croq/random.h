#pragma once

// Random test data that is the same on every platform, so that a failure on a GPU can be replayed
// on the CPU. The environment variable `CROQ_SEED` picks the sequence.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <type_traits>

#include "types.h"

namespace choreo::utils {

/// SplitMix64. Each instance continues the program's sequence of streams.
class RandomStream {
 public:
  RandomStream() {
    static std::atomic<uint64_t> streams{0};
    const char* seed = std::getenv("CROQ_SEED");
    state_ = seed != nullptr ? std::strtoull(seed, nullptr, 10) : 0;
    state_ = next() + streams++;
    state_ = next();
  }

  uint64_t next() {
    uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
  }

  /// Uniform from `low` to `high`; for integers both are included.
  template <typename T>
  T between(T low, T high) {
    if constexpr (std::is_integral_v<T>) {
      const uint64_t count = static_cast<uint64_t>(high) - static_cast<uint64_t>(low) + 1;
      return static_cast<T>(static_cast<uint64_t>(low) + (count == 0 ? next() : next() % count));
    } else if constexpr (std::is_floating_point_v<T>) {
      const double unit = static_cast<double>(next() >> 11) * 0x1p-53;
      return static_cast<T>(low + (static_cast<double>(high) - low) * unit);
    } else {
      return T(between(to_f32(low), to_f32(high)));
    }
  }

  template <int Bits, bool Signed>
  auto between(croq::NarrowInteger<Bits, Signed> low, croq::NarrowInteger<Bits, Signed> high) {
    return croq::NarrowInteger<Bits, Signed>(between<int>(low, high));
  }

 private:
  uint64_t state_;
};

template <typename T>
void fill_random(T* elements, size_t count, T low, T high) {
  RandomStream random;
  for (size_t i = 0; i < count; ++i) elements[i] = random.between(low, high);
}

}  // namespace choreo::utils
