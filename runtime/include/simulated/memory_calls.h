#pragma once

// Device memory. It lies on the host, but allocations are recorded, so that a copy or a kernel
// argument that leaves one is refused as it would be on a GPU.

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "streams.h"

enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault,
};
enum : unsigned { cudaHostAllocDefault, cudaMemAttachGlobal };

namespace croq::simulated {

class DeviceMemory {
 public:
  /// Never destroyed, because destructors of the program's own statics may still free memory.
  static DeviceMemory& get() {
    static auto* const memory = new DeviceMemory;
    return *memory;
  }

  /// Null if there is no room. The memory starts as zeros.
  void* allocate(size_t bytes) {
    constexpr size_t kAlignment = 256;
    const std::lock_guard<std::mutex> lock(mutex_);
    void* block = bytes <= kMemoryBytes - used_ ? std::calloc(bytes + kAlignment, 1) : nullptr;
    if (block == nullptr) return nullptr;
    char* start = static_cast<char*>(block) + -reinterpret_cast<uintptr_t>(block) % kAlignment;
    allocations_[reinterpret_cast<uintptr_t>(start)] = {block, bytes};
    used_ += bytes;
    return start;
  }

  bool release(const void* start) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto found = allocations_.find(reinterpret_cast<uintptr_t>(start));
    if (found == allocations_.end()) return false;
    std::free(found->second.block);
    used_ -= found->second.bytes;
    allocations_.erase(found);
    return true;
  }

  /// The bytes from here to the end of the allocation, or -1 if this is not device memory.
  int64_t room_at(const void* pointer) {
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    const std::lock_guard<std::mutex> lock(mutex_);
    auto found = allocations_.upper_bound(address);
    if (found == allocations_.begin()) return -1;
    const uintptr_t end = (--found)->first + found->second.bytes;
    return address <= end ? static_cast<int64_t>(end - address) : -1;
  }

  size_t free_bytes() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return kMemoryBytes - used_;
  }

 private:
  struct Allocation {
    void* block;
    size_t bytes;
  };

  std::mutex mutex_;
  std::map<uintptr_t, Allocation> allocations_;
  size_t used_ = 0;
};

inline bool can_reach(const void* pointer, size_t bytes, bool must_be_device) {
  if (bytes == 0) return true;
  const int64_t room = DeviceMemory::get().room_at(pointer);
  return room < 0 ? pointer != nullptr && !must_be_device : bytes <= static_cast<size_t>(room);
}

}  // namespace croq::simulated

template <typename T>
cudaError_t cudaMalloc(T** pointer, size_t bytes) {
  if (pointer == nullptr) return croq::simulated::fail(cudaErrorInvalidValue);
  *pointer = static_cast<T*>(croq::simulated::DeviceMemory::get().allocate(bytes));
  return *pointer != nullptr ? cudaSuccess : croq::simulated::fail(cudaErrorMemoryAllocation);
}

inline cudaError_t cudaFree(void* pointer) {
  if (pointer == nullptr || croq::simulated::DeviceMemory::get().release(pointer)) {
    return cudaSuccess;
  }
  return croq::simulated::fail(cudaErrorInvalidValue);
}

// Managed and pinned memory can be reached from both sides.
template <typename T>
cudaError_t cudaMallocManaged(T** pointer, size_t bytes, unsigned /*flags*/ = cudaMemAttachGlobal) {
  return cudaMalloc(pointer, bytes);
}
template <typename T>
cudaError_t cudaMallocHost(T** pointer, size_t bytes) {
  return cudaMalloc(pointer, bytes);
}
template <typename T>
cudaError_t cudaHostAlloc(T** pointer, size_t bytes, unsigned /*flags*/) {
  return cudaMalloc(pointer, bytes);
}
inline cudaError_t cudaFreeHost(void* pointer) { return cudaFree(pointer); }

template <typename T>
cudaError_t cudaMallocAsync(T** pointer, size_t bytes, cudaStream_t /*stream*/) {
  return cudaMalloc(pointer, bytes);
}
inline cudaError_t cudaFreeAsync(void* pointer, cudaStream_t /*stream*/) {
  return cudaFree(pointer);
}

inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                                   cudaStream_t stream = nullptr) {
  using croq::simulated::can_reach;
  const bool both = kind == cudaMemcpyDeviceToDevice;
  if (!can_reach(to, bytes, both || kind == cudaMemcpyHostToDevice) ||
      !can_reach(from, bytes, both || kind == cudaMemcpyDeviceToHost)) {
    return croq::simulated::fail(cudaErrorInvalidValue);
  }
  if (bytes == 0) return cudaSuccess;
  return croq::simulated::enqueue(stream, [=] { std::memmove(to, from, bytes); });
}

inline cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, bytes, kind);
}

inline cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                                size_t width, size_t height, cudaMemcpyKind kind) {
  if (width > to_pitch || width > from_pitch) return croq::simulated::fail(cudaErrorInvalidValue);
  cudaError_t status = cudaSuccess;
  for (size_t row = 0; row < height && status == cudaSuccess; ++row) {
    status = cudaMemcpy(static_cast<char*>(to) + row * to_pitch,
                        static_cast<const char*>(from) + row * from_pitch, width, kind);
  }
  return status;
}

inline cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes,
                                   cudaStream_t stream = nullptr) {
  if (!croq::simulated::can_reach(to, bytes, true)) {
    return croq::simulated::fail(cudaErrorInvalidValue);
  }
  if (bytes == 0) return cudaSuccess;
  return croq::simulated::enqueue(stream, [=] { std::memset(to, value, bytes); });
}

inline cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  return cudaMemsetAsync(to, value, bytes);
}

inline cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  *available = croq::simulated::DeviceMemory::get().free_bytes();
  *total = croq::simulated::kMemoryBytes;
  return cudaSuccess;
}

inline cudaError_t cudaDeviceReset() { return cudaDeviceSynchronize(); }
