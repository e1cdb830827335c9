// A GPU, through the vendor's driver library. That is opened at run time, so that the runner starts
// on any machine and can say what is missing. HIP mirrors CUDA's driver API, so one class serves
// both, given each function's two names.

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>

#include "difftest/runner/device.h"
#include "support/error.h"

namespace croq::difftest {
namespace {

/// Several times any GPU's last-level cache.
constexpr size_t kCacheFlushBytes = size_t{256} << 20;

enum class Api : uint8_t { Cuda, Hip };

struct Function {
  const char* cuda;
  const char* hip;
};

constexpr Function kInit{"cuInit", "hipInit"};
constexpr Function kGetDevice{"cuDeviceGet", "hipDeviceGet"};
constexpr Function kGetName{"cuDeviceGetName", "hipDeviceGetName"};
constexpr Function kGetCapability{"cuDeviceComputeCapability", "hipDeviceComputeCapability"};
constexpr Function kRetainContext{"cuDevicePrimaryCtxRetain", "hipDevicePrimaryCtxRetain"};
constexpr Function kSetContext{"cuCtxSetCurrent", "hipCtxSetCurrent"};
constexpr Function kAllocate{"cuMemAlloc_v2", "hipMalloc"};
constexpr Function kFree{"cuMemFree_v2", "hipFree"};
constexpr Function kFill{"cuMemsetD8_v2", "hipMemsetD8"};
constexpr Function kQueueFill{"cuMemsetD32Async", "hipMemsetD32Async"};
constexpr Function kUpload{"cuMemcpyHtoD_v2", "hipMemcpyHtoD"};
constexpr Function kDownload{"cuMemcpyDtoH_v2", "hipMemcpyDtoH"};
constexpr Function kSynchronize{"cuCtxSynchronize", "hipDeviceSynchronize"};
constexpr Function kCreateEvent{"cuEventCreate", "hipEventCreateWithFlags"};
constexpr Function kRecordEvent{"cuEventRecord", "hipEventRecord"};
constexpr Function kElapsedTime{"cuEventElapsedTime", "hipEventElapsedTime"};
constexpr Function kErrorText{"cuGetErrorString", "hipGetErrorString"};

/// Lives until the process ends, which frees the context and its events.
class GpuDevice final : public Device {
 public:
  GpuDevice(Api api, void* library) : api_(api), library_(library) {
    int device = 0;
    void* context = nullptr;
    std::array<char, 256> name{};
    int major = 0;
    int minor = 0;
    call(kInit, 0U);
    call(kGetDevice, &device, 0);
    call(kGetName, name.data(), static_cast<int>(name.size() - 1), device);
    call(kGetCapability, &major, &minor, device);
    call(kRetainContext, &context, device);
    call(kSetContext, context);
    name_ = name.data();
    if (api == Api::Cuda) name_ += fmt::format(" (sm_{}{})", major, minor);
  }

  std::string name() const override { return name_; }

  std::byte* allocate(size_t bytes) override {
    std::byte* memory = nullptr;
    call(kAllocate, &memory, bytes);
    return memory;
  }
  void release(std::byte* memory) noexcept override { status_of(kFree, memory); }
  void fill(std::byte* memory, unsigned char value, size_t bytes) override {
    if (bytes > 0) call(kFill, memory, value, bytes);
  }
  void upload(std::byte* memory, std::string_view bytes) override {
    if (!bytes.empty()) call(kUpload, memory, bytes.data(), bytes.size());
  }
  void download(std::span<char> bytes, const std::byte* memory) override {
    if (!bytes.empty()) call(kDownload, bytes.data(), memory, bytes.size());
  }
  void synchronize() override { call(kSynchronize); }

  /// Each call starts with a cold cache. Flushing it also keeps the GPU busy while the host queues
  /// the call, so the host's own time is not counted.
  std::vector<double> time(int count, const std::function<void()>& work) override {
    void* const stream = nullptr;
    if (flush_ == nullptr) flush_ = allocate(kCacheFlushBytes);
    while (std::ssize(events_) < 2 * count) call(kCreateEvent, &events_.emplace_back(), 0U);
    for (int nth = 0; nth < count; ++nth) {
      call(kQueueFill, flush_, 0U, kCacheFlushBytes / 4, stream);
      call(kRecordEvent, events_[2 * nth], stream);
      work();
      call(kRecordEvent, events_[2 * nth + 1], stream);
    }
    synchronize();
    std::vector<double> times(count);
    for (int nth = 0; nth < count; ++nth) {
      float elapsed = 0;
      call(kElapsedTime, &elapsed, events_[2 * nth], events_[2 * nth + 1]);
      times[nth] = elapsed;
    }
    return times;
  }

 private:
  static constexpr int kMissing = -1;

  const char* name_of(Function function) const {
    return api_ == Api::Cuda ? function.cuda : function.hip;
  }

  template <typename... Arguments>
  int status_of(Function function, Arguments... arguments) const {
    void* address = ::dlsym(library_, name_of(function));
    if (address == nullptr) return kMissing;
    return reinterpret_cast<int (*)(Arguments...)>(address)(arguments...);
  }

  template <typename... Arguments>
  void call(Function function, Arguments... arguments) const {
    const int status = status_of(function, arguments...);
    if (status == 0) return;
    throw DeviceError(fmt::format("{} (in {})", describe(status), name_of(function)));
  }

  std::string describe(int status) const {
    if (status == kMissing) return "the driver is too old";
    const char* text = nullptr;
    if (api_ == Api::Cuda) {
      status_of(kErrorText, status, &text);
    } else if (void* address = ::dlsym(library_, kErrorText.hip)) {
      text = reinterpret_cast<const char* (*)(int)>(address)(status);
    }
    return text != nullptr ? text : fmt::format("error {}", status);
  }

  Api api_;
  void* library_;
  std::string name_;
  std::byte* flush_ = nullptr;
  std::vector<void*> events_;
};

std::unique_ptr<Device> open_gpu(Api api, std::string_view vendor,
                                 const std::vector<const char*>& libraries) {
  for (const char* name : libraries) {
    void* library = ::dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) continue;
    try {
      return std::make_unique<GpuDevice>(api, library);
    } catch (const DeviceError& error) {
      throw UsageError(fmt::format("there is no usable {} GPU: {}", vendor, error.what()));
    }
  }
  throw UsageError(
      fmt::format("there is no {} driver: {} was not found", vendor, libraries.front()));
}

}  // namespace

std::unique_ptr<Device> open_cuda() { return open_gpu(Api::Cuda, "NVIDIA", {"libcuda.so.1"}); }

std::unique_ptr<Device> open_hip() {
  return open_gpu(Api::Hip, "AMD",
                  {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"});
}

}  // namespace croq::difftest
