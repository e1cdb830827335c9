#pragma once

// The part of HIP that generated code uses, on top of CUDA: for `HIP_PLATFORM=nvidia`.

#include <cuda_runtime.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier)
#define __HIP_PLATFORM_NVIDIA__ 1

#define hipErrorNoBinaryForGpu cudaErrorNoKernelImageForDevice
#define hipErrorOutOfMemory cudaErrorMemoryAllocation
#define hipDeviceSynchronize cudaDeviceSynchronize
#define hipError_t cudaError_t
#define hipFree cudaFree
#define hipFuncAttributeMaxDynamicSharedMemorySize cudaFuncAttributeMaxDynamicSharedMemorySize
#define hipFuncSetAttribute cudaFuncSetAttribute
#define hipGetDeviceCount cudaGetDeviceCount
#define hipGetErrorString cudaGetErrorString
#define hipLaunchCooperativeKernel cudaLaunchCooperativeKernel
#define hipLaunchKernel cudaLaunchKernel
#define hipMalloc cudaMalloc
#define hipMemcpyAsync cudaMemcpyAsync
#define hipMemcpyDeviceToHost cudaMemcpyDeviceToHost
#define hipMemcpyHostToDevice cudaMemcpyHostToDevice
#define hipMemsetAsync cudaMemsetAsync
#define hipSetDevice cudaSetDevice
#define hipStream_t cudaStream_t
#define hipStreamSynchronize cudaStreamSynchronize
#define hipSuccess cudaSuccess
