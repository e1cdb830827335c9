#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace croq::difftest {

/// The device refused a request. After a fault in a kernel, it refuses all.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

constexpr size_t kDeviceAlignment = 256;

/// The memory and the clock of whatever runs a library's kernels: all that a backend needs to add
/// for `croq diff` and `croq tune` to work with it.
class Device {
 public:
  virtual ~Device() = default;

  /// Such as "NVIDIA H100 80GB HBM3 (sm_90)".
  virtual std::string name() const = 0;
  /// Aligned to `kDeviceAlignment`.
  virtual std::byte* allocate(size_t bytes) = 0;
  virtual void release(std::byte* memory) noexcept = 0;
  virtual void fill(std::byte* memory, unsigned char value, size_t bytes) = 0;
  virtual void upload(std::byte* memory, std::string_view bytes) = 0;
  virtual void download(std::span<char> bytes, const std::byte* memory) = 0;
  /// Waits for all queued work.
  virtual void synchronize() = 0;
  /// How many milliseconds the work that `call` queues takes, each of `count` times.
  virtual std::vector<double> time(int count, const std::function<void()>& call) = 0;
};

/// The device for a backend's code. Throws `UsageError`, saying what is missing, if there is none.
std::unique_ptr<Device> open_device(std::string_view backend, std::string_view arch);

std::unique_ptr<Device> open_host();
std::unique_ptr<Device> open_cuda();
std::unique_ptr<Device> open_hip();

}  // namespace croq::difftest
