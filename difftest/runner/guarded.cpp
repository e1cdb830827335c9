#include "difftest/runner/guarded.h"

#include <fmt/core.h>

namespace croq::difftest {

GuardedBuffer::GuardedBuffer(Device& device, size_t bytes)
    : device_(device), size_(bytes), base_(device.allocate(bytes + 2 * kGuardBytes)) {}

void GuardedBuffer::poison(unsigned char value) {
  poison_ = value;
  device_.fill(base_, value, size_ + 2 * kGuardBytes);
}

std::string GuardedBuffer::read() const {
  std::string bytes(size_, '\0');
  device_.download(bytes, data());
  return bytes;
}

std::optional<std::string> GuardedBuffer::damage() const {
  const std::string intact(kGuardBytes, static_cast<char>(poison_));
  std::string guard(kGuardBytes, '\0');
  device_.download(guard, data() + size_);
  if (guard != intact) {
    return fmt::format("up to {} bytes past the end", guard.find_last_not_of(intact[0]) + 1);
  }
  device_.download(guard, base_);
  if (guard == intact) return std::nullopt;
  return fmt::format("up to {} bytes before the start",
                     kGuardBytes - guard.find_first_not_of(intact[0]));
}

}  // namespace croq::difftest
