#pragma once

// The host side of generated HIP. The kernels are in the same object file.

#include <hip/hip_runtime.h>

#include "../kernel/failure.h"
#include "../kernel/lock.h"

#define CROQ_FUNCTION(name) {reinterpret_cast<const void*>(name)}

namespace croq::kernel {

struct Function {
  const void* address;
};

class Device {
 public:
  static constexpr long long kMaxGrid[3] = {0x7FFFFFFF, 0xFFFF, 0xFFFF};
  /// The hardware counts an axis in threads, with 32 bits.
  static constexpr long long kMaxThreadsAlongAxis = 0xFFFFFFFF;

  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() {
    if (mark_ != nullptr) static_cast<void>(hipEventDestroy(mark_));
    if (link_ != nullptr) static_cast<void>(hipEventDestroy(link_));
  }

  void start(int nth) {
    int count = 0;
    const hipError_t status = hipGetDeviceCount(&count);
    if (status != hipSuccess || count == 0)
      fail(CROQ_NO_DEVICE, "there is no usable GPU: %s", hipGetErrorString(status));
    if (nth > 0) check(hipSetDevice(nth % count), "choosing a GPU");
  }

  /// Null if there is no room.
  void* allocate(size_t bytes) {
    void* data = nullptr;
    const hipError_t status = hipMalloc(&data, bytes);
    if (status == hipErrorOutOfMemory) return nullptr;
    check(status, "allocating");
    return data;
  }

  /// The same, for what follows on a stream.
  void* allocate_in_order(size_t bytes, void* stream) {
    void* data = nullptr;
    const hipError_t status = hipMallocAsync(&data, bytes, on(stream));
    has_pools_ = status != hipErrorNotSupported;
    if (!has_pools_) return allocate(bytes);
    if (status == hipErrorOutOfMemory) return nullptr;
    check(status, "allocating");
    return data;
  }

  void release_in_order(void* data, void* stream) {
    if (!has_pools_) return release(data);
    static_cast<void>(hipFreeAsync(data, on(stream)));
  }

  /// Notes where a stream stands, for others to follow.
  void mark(void* stream) { record(mark_, stream); }
  void follow_mark(void* stream) { await(mark_, stream); }
  /// What is queued on `then` from now on waits for what has been queued on `first`.
  void order(void* first, void* then) {
    record(link_, first);
    await(link_, then);
  }

  /// It waits for the device, and fails only after an error that has been or will be reported.
  static void release(void* data) { static_cast<void>(hipFree(data)); }

  void copy_in(void* to, const void* from, size_t bytes, void* stream) {
    check(hipMemcpyAsync(to, from, bytes, hipMemcpyHostToDevice, on(stream)), "copying to the GPU");
  }
  void copy_out(void* to, const void* from, size_t bytes, void* stream) {
    check(hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToHost, on(stream)),
          "copying from the GPU");
  }
  void set(void* data, unsigned char value, size_t bytes, void* stream) {
    check(hipMemsetAsync(data, value, bytes, on(stream)), "setting memory");
  }
  void wait(void* stream, const char* where) {
    check(hipStreamSynchronize(on(stream)), "the kernel", where);
  }
  void wait_all(const char* where) { check(hipDeviceSynchronize(), "the kernel", where); }

  void launch(const Function& function, const LaunchShape& shape, void* stream, void** arguments,
              const char* where) {
    for (int axis = 0; axis < 3; ++axis) {
      const bool wide = axis == 0 && shape.threads > 2;
      const long long most = wide ? kMaxThreadsAlongAxis / shape.threads : kMaxGrid[axis];
      if (shape.grid[axis] <= most) continue;
      fail(CROQ_REJECTED, "%s: the grid has %lld blocks along axis %d, and a GPU allows %lld",
           where, shape.grid[axis], axis, most);
    }
    const dim3 grid(shape.grid[0], shape.grid[1], shape.grid[2]);
    const dim3 block(shape.threads);
    const auto bytes = static_cast<unsigned>(shape.shared_bytes);
#ifdef __HIP_PLATFORM_NVIDIA__
    LimitLock lock;
    lock.acquire();
    check(hipFuncSetAttribute(function.address, hipFuncAttributeMaxDynamicSharedMemorySize, bytes),
          "reserving shared memory", where);
#endif
    check(shape.cooperative
              ? hipLaunchCooperativeKernel(function.address, grid, block, arguments, bytes,
                                           on(stream))
              : hipLaunchKernel(function.address, grid, block, arguments, bytes, on(stream)),
          "the launch", where);
  }

 private:
  static hipStream_t on(void* stream) { return static_cast<hipStream_t>(stream); }

  static void check(hipError_t status, const char* doing, const char* where = "HIP") {
    if (status == hipSuccess) return;
    fail(status == hipErrorNoBinaryForGpu ? CROQ_NO_DEVICE : CROQ_FAILED, "%s: %s failed: %s",
         where, doing, hipGetErrorString(status));
  }

  static void record(hipEvent_t& event, void* stream) {
    if (event == nullptr)
      check(hipEventCreateWithFlags(&event, hipEventDisableTiming), "making an event");
    check(hipEventRecord(event, on(stream)), "recording an event");
  }
  static void await(hipEvent_t event, void* stream) {
    check(hipStreamWaitEvent(on(stream), event, 0), "ordering two streams");
  }

  hipEvent_t mark_ = nullptr;
  hipEvent_t link_ = nullptr;
  bool has_pools_ = true;
};

}  // namespace croq::kernel

#include "../kernel/call.h"
