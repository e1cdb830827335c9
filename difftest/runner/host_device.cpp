#include <chrono>
#include <cstring>
#include <fstream>
#include <new>

#include "codegen/hip/backend.h"
#include "difftest/runner/device.h"
#include "support/text.h"

namespace croq::difftest {
namespace {

class HostDevice final : public Device {
 public:
  std::string name() const override {
    std::ifstream processors("/proc/cpuinfo");
    for (std::string line; std::getline(processors, line);) {
      if (line.starts_with("model name")) return std::string(trim(split(line, ':').back()));
    }
    return "the CPU";
  }

  std::byte* allocate(size_t bytes) override {
    void* memory = ::operator new(bytes, std::align_val_t{kDeviceAlignment}, std::nothrow);
    if (memory == nullptr) throw DeviceError("out of memory");
    return static_cast<std::byte*>(memory);
  }
  void release(std::byte* memory) noexcept override {
    ::operator delete(memory, std::align_val_t{kDeviceAlignment});
  }
  void fill(std::byte* memory, unsigned char value, size_t bytes) override {
    std::memset(memory, value, bytes);
  }
  void upload(std::byte* memory, std::string_view bytes) override {
    std::memcpy(memory, bytes.data(), bytes.size());
  }
  void download(std::span<char> bytes, const std::byte* memory) override {
    std::memcpy(bytes.data(), memory, bytes.size());
  }
  void synchronize() override {}

  std::vector<double> time(int count, const std::function<void()>& call) override {
    using Clock = std::chrono::steady_clock;
    std::vector<double> times(count);
    for (double& time : times) {
      const Clock::time_point start = Clock::now();
      call();
      time = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
    }
    return times;
  }
};

}  // namespace

std::unique_ptr<Device> open_host() { return std::make_unique<HostDevice>(); }

std::unique_ptr<Device> open_device(std::string_view backend, std::string_view arch) {
  if (backend == "cpu") return open_host();
  return arch.starts_with("gfx") && !codegen::hip::runs_on_nvidia() ? open_hip() : open_cuda();
}

}  // namespace croq::difftest
