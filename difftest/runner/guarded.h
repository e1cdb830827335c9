#pragma once

#include <optional>
#include <string>

#include "difftest/runner/device.h"

namespace croq::difftest {

constexpr size_t kGuardBytes = size_t{64} << 10;

/// Device memory with a guard zone on each side. The second starts at the very end of the data.
class GuardedBuffer {
 public:
  GuardedBuffer(Device& device, size_t bytes);
  ~GuardedBuffer() { device_.release(base_); }
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;

  std::byte* data() const { return base_ + kGuardBytes; }
  size_t size() const { return size_; }

  /// Fills the data and both guards.
  void poison(unsigned char value);
  std::string read() const;
  /// Where a guard was written since `poison`, such as "4 bytes past the end".
  std::optional<std::string> damage() const;

 private:
  Device& device_;
  size_t size_;
  std::byte* base_;
  unsigned char poison_ = 0;
};

}  // namespace croq::difftest
