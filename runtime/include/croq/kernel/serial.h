#pragma once

// `device(cpu)` in a program for a GPU. The host runs the launch's threads one after another, so
// they must not wait for each other. Its functions are generated inside this namespace, where these
// names hide the GPU's. Include it after the target's host header.

#include <vector>

namespace croq::serial {

using namespace kernel;  // NOLINT(google-build-using-namespace)
namespace cq = serial;

struct Position {
  unsigned x, y, z;
};

// NOLINTBEGIN(readability-identifier-naming): CUDA's names.
inline thread_local Position threadIdx, blockIdx, blockDim, gridDim;
// NOLINTEND(readability-identifier-naming)
inline thread_local char* block_memory = nullptr;

template <typename Thread>
void launch(const LaunchShape& shape, Thread thread) {
  const auto extent = [&](int axis) { return static_cast<unsigned>(shape.grid[axis]); };
  std::vector<s64> shared(shape.shared_bytes / sizeof(s64) + 1);
  block_memory = reinterpret_cast<char*>(shared.data());
  gridDim = {extent(0), extent(1), extent(2)};
  blockDim = {static_cast<unsigned>(shape.threads), 1, 1};
  for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z) {
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y) {
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
        for (threadIdx.x = 0; threadIdx.x < blockDim.x; ++threadIdx.x) thread();
      }
    }
  }
}

template <typename T>
T* shared_memory(int offset) {
  return reinterpret_cast<T*>(block_memory + offset);
}

/// Each thread has finished with its local buffers before the next starts.
inline s64 thread_in_grid() { return 0; }
inline bool is_aligned(const void* /*place*/, int /*bytes*/) { return true; }

// Only blocks of one thread have barriers.
inline void sync_block() {}
inline void sync_block_from_role() {}
inline void fence_block() {}
inline void fence_device() {}

template <typename... Values>
void require(bool condition, const char* format, Values... values) {
  if (!condition) fail(CROQ_FAILED, format, values..., 0);
}

template <int Count, typename T>
void move(T* to, const T* from) {
  memcpy(to, from, Count * sizeof(T));
}

template <int Count, typename T>
void fill(T* to, T value) {
  for (int nth = 0; nth < Count; ++nth) to[nth] = value;
}

template <typename T>
bool same_bits(T a, T b) {
  return memcmp(&a, &b, sizeof a) == 0;
}

/// As an NVIDIA GPU's atomic add on global memory: subnormal inputs and results become zeros.
inline float add_flushing(float a, float b) {
  const auto flush = [](float value) { return ::fabsf(value) < 0x1p-126F ? value * 0.0F : value; };
  return flush(flush(a) + flush(b));
}

template <typename T, typename Change>
T update_own(T* place, Change change) {
  const T old = *place;
  *place = change(old);
  return old;
}

}  // namespace croq::serial
