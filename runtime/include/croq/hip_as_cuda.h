#pragma once

// HIP under the names that programs written for CUDA use.

#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include "../simulated/cuda_fp8.h"

using __nv_bfloat16 = croq::NarrowFloat<croq::formats::BF16, uint16_t>;
CROQ_ANYWHERE __nv_bfloat16 __float2bfloat16(float value) { return value; }
CROQ_ANYWHERE float __bfloat162float(__nv_bfloat16 value) { return value; }

// A warp is 32 lanes of a wave. They run in lockstep, so the mask has nothing to wait for.
#define CROQ_SHUFFLE(name)                                                       \
  template <typename T>                                                          \
  __device__ T name##_sync(unsigned /*mask*/, T value, int by, int width = 32) { \
    return name(value, by, width);                                               \
  }
#if HIP_VERSION_MAJOR < 7
CROQ_SHUFFLE(__shfl)
CROQ_SHUFFLE(__shfl_up)
CROQ_SHUFFLE(__shfl_down)
CROQ_SHUFFLE(__shfl_xor)
#endif
#undef CROQ_SHUFFLE

#define cudaDeviceProp hipDeviceProp_t
#define cudaMallocHost hipHostMalloc
#define cudaFreeHost hipHostFree
#define cudaDeviceReset hipDeviceReset
#define cudaDeviceSynchronize hipDeviceSynchronize
#define cudaError_t hipError_t
#define cudaEvent_t hipEvent_t
#define cudaEventCreate hipEventCreate
#define cudaEventCreateWithFlags hipEventCreateWithFlags
#define cudaEventDestroy hipEventDestroy
#define cudaEventDisableTiming hipEventDisableTiming
#define cudaEventElapsedTime hipEventElapsedTime
#define cudaEventRecord hipEventRecord
#define cudaEventSynchronize hipEventSynchronize
#define cudaFree hipFree
#define cudaGetDevice hipGetDevice
#define cudaGetDeviceCount hipGetDeviceCount
#define cudaGetDeviceProperties hipGetDeviceProperties
#define cudaGetErrorName hipGetErrorName
#define cudaGetErrorString hipGetErrorString
#define cudaGetLastError hipGetLastError
#define cudaGraph_t hipGraph_t
#define cudaGraphDestroy hipGraphDestroy
#define cudaGraphExec_t hipGraphExec_t
#define cudaGraphExecDestroy hipGraphExecDestroy
#define cudaGraphInstantiate hipGraphInstantiate
#define cudaGraphLaunch hipGraphLaunch
#define cudaMalloc hipMalloc
#define cudaMallocManaged hipMallocManaged
#define cudaMemGetInfo hipMemGetInfo
#define cudaMemcpy hipMemcpy
#define cudaMemcpyAsync hipMemcpyAsync
#define cudaMemcpyDefault hipMemcpyDefault
#define cudaMemcpyDeviceToDevice hipMemcpyDeviceToDevice
#define cudaMemcpyDeviceToHost hipMemcpyDeviceToHost
#define cudaMemcpyHostToDevice hipMemcpyHostToDevice
#define cudaMemcpyHostToHost hipMemcpyHostToHost
#define cudaMemcpyKind hipMemcpyKind
#define cudaMemset hipMemset
#define cudaMemsetAsync hipMemsetAsync
#define cudaPeekAtLastError hipPeekAtLastError
#define cudaSetDevice hipSetDevice
#define cudaStream_t hipStream_t
#define cudaStreamBeginCapture hipStreamBeginCapture
#define cudaStreamCaptureModeGlobal hipStreamCaptureModeGlobal
#define cudaStreamCreate hipStreamCreate
#define cudaStreamCreateWithFlags hipStreamCreateWithFlags
#define cudaStreamDestroy hipStreamDestroy
#define cudaStreamEndCapture hipStreamEndCapture
#define cudaStreamNonBlocking hipStreamNonBlocking
#define cudaStreamSynchronize hipStreamSynchronize
#define cudaStreamWaitEvent hipStreamWaitEvent
#define cudaSuccess hipSuccess
