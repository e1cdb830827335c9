#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ir/target.h"
#include "ir/type.h"

namespace croq::difftest {

/// A kernel being written, and the source of its choices. C++ leaves the order of a call's
/// arguments open, so each choice needs a statement of its own.
class Draft {
 public:
  Draft(uint64_t seed, const ir::Target& target) : state_(seed), target_(target) {}

  const ir::Target& target() const { return target_; }

  /// From `low` to `high`, both included.
  int between(int low, int high);
  bool one_in(int count) { return between(1, count) == 1; }
  template <typename Value>
  Value pick(const std::vector<Value>& values) {
    return values[between(0, static_cast<int>(values.size()) - 1)];
  }
  template <typename Value>
  Value pick(std::initializer_list<Value> values) {
    return pick(std::vector<Value>(values));
  }

  /// Gives `$name` its meaning in later lines. A name is capitals and digits.
  void set(const std::string& name, std::string_view text) { meanings_[name] = expand(text); }
  int set(const std::string& name, int value);
  ir::Type set(const std::string& name, ir::Type type);

  /// Adds a line, indented by the braces so far.
  void line(std::string_view text);
  /// Closes this many braces.
  void close(int count = 1);
  /// Closes all braces but the kernel's own.
  void close_launch() { close(depth_ - 1); }
  std::string finish();

 private:
  std::string expand(std::string_view text) const;

  uint64_t state_;
  const ir::Target& target_;
  std::map<std::string, std::string> meanings_;
  std::string text_;
  int depth_ = 0;
};

// The families. Each writes one kernel named `$NAME`.
void write_scalar_kernel(Draft& draft);
void write_reduction_kernel(Draft& draft);
void write_copy_kernel(Draft& draft);
void write_view_kernel(Draft& draft);
void write_prefetch_kernel(Draft& draft);
void write_ring_kernel(Draft& draft);
void write_warp_mma_kernel(Draft& draft);
void write_warpgroup_mma_kernel(Draft& draft);
void write_mma_ring_kernel(Draft& draft);

}  // namespace croq::difftest
