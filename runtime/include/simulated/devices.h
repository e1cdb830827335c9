#pragma once

// Errors, and the one device.

#include <cstddef>
#include <utility>

enum cudaError {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidDevice = 101,
  cudaErrorInvalidResourceHandle = 400,
  cudaErrorIllegalState = 401,
  cudaErrorNotReady = 600,
};
using cudaError_t = cudaError;

namespace croq::simulated {

/// The most that device allocations may add up to, and the most for one host tensor.
constexpr size_t kMemoryBytes = size_t{8} << 30;

#ifdef CROQ_SM
constexpr int kCapability = CROQ_SM;
#else
constexpr int kCapability = 90;
#endif

inline thread_local cudaError_t last_error = cudaSuccess;

inline cudaError_t fail(cudaError_t error) { return last_error = error; }

inline std::pair<const char*, const char*> name_and_meaning(cudaError_t error) {
  switch (error) {
    case cudaSuccess: return {"cudaSuccess", "no error"};
    case cudaErrorInvalidValue: return {"cudaErrorInvalidValue", "invalid argument"};
    case cudaErrorMemoryAllocation: return {"cudaErrorMemoryAllocation", "out of memory"};
    case cudaErrorInvalidDevice: return {"cudaErrorInvalidDevice", "invalid device ordinal"};
    case cudaErrorInvalidResourceHandle:
      return {"cudaErrorInvalidResourceHandle", "invalid resource handle"};
    case cudaErrorIllegalState: return {"cudaErrorIllegalState", "not allowed in this state"};
    case cudaErrorNotReady: return {"cudaErrorNotReady", "device not ready"};
  }
  return {"cudaErrorUnknown", "unknown error"};
}

}  // namespace croq::simulated

inline const char* cudaGetErrorName(cudaError_t error) {
  return croq::simulated::name_and_meaning(error).first;
}
inline const char* cudaGetErrorString(cudaError_t error) {
  return croq::simulated::name_and_meaning(error).second;
}
inline cudaError_t cudaPeekAtLastError() { return croq::simulated::last_error; }
inline cudaError_t cudaGetLastError() {
  return std::exchange(croq::simulated::last_error, cudaSuccess);
}

/// Those of an H100, an A100 or an A10, as the architecture says.
struct cudaDeviceProp {
  char name[256] = "Croq simulated GPU";
  int major = croq::simulated::kCapability / 10;
  int minor = croq::simulated::kCapability % 10;
  int multiProcessorCount = major >= 9 ? 132 : minor == 0 ? 108 : 72;
  int warpSize = 32;
  int maxThreadsPerBlock = 1024;
  int maxThreadsPerMultiProcessor = minor == 0 ? 2048 : 1536;
  int regsPerBlock = 65536;
  int l2CacheSize = (major >= 9 ? 50 : minor == 0 ? 40 : 6) << 20;
  size_t totalGlobalMem = croq::simulated::kMemoryBytes;
  size_t sharedMemPerBlock = 48 << 10;
  size_t sharedMemPerMultiprocessor = (major >= 9 ? 228 : minor == 0 ? 164 : 100) << 10;
  size_t sharedMemPerBlockOptin = sharedMemPerMultiprocessor - 1024;
};

enum cudaDeviceAttr {
  cudaDevAttrMaxThreadsPerBlock = 1,
  cudaDevAttrMaxSharedMemoryPerBlock = 8,
  cudaDevAttrWarpSize = 10,
  cudaDevAttrMultiProcessorCount = 16,
  cudaDevAttrL2CacheSize = 38,
  cudaDevAttrComputeCapabilityMajor = 75,
  cudaDevAttrComputeCapabilityMinor = 76,
  cudaDevAttrMaxSharedMemoryPerBlockOptin = 97,
};

inline cudaError_t cudaSetDevice(int device) {
  return device == 0 ? cudaSuccess : croq::simulated::fail(cudaErrorInvalidDevice);
}

inline cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

inline cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {};
  return cudaSetDevice(device);
}

inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const cudaDeviceProp all;
  const std::pair<cudaDeviceAttr, size_t> values[] = {
      {cudaDevAttrMaxThreadsPerBlock, all.maxThreadsPerBlock},
      {cudaDevAttrMaxSharedMemoryPerBlock, all.sharedMemPerBlock},
      {cudaDevAttrWarpSize, all.warpSize},
      {cudaDevAttrMultiProcessorCount, all.multiProcessorCount},
      {cudaDevAttrL2CacheSize, all.l2CacheSize},
      {cudaDevAttrComputeCapabilityMajor, all.major},
      {cudaDevAttrComputeCapabilityMinor, all.minor},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, all.sharedMemPerBlockOptin}};
  for (const auto& known : values) {
    if (known.first != attribute) continue;
    *value = static_cast<int>(known.second);
    return cudaSetDevice(device);
  }
  return croq::simulated::fail(cudaErrorInvalidValue);
}
