#pragma once

// Picks the CUDA runtime that a program sees: NVIDIA's under nvcc, HIP under CUDA's names, and
// otherwise our own, which keeps device memory on the host.

#if defined(__HIPCC__)
#include "hip_as_cuda.h"
#elif defined(__CUDACC__) && !defined(CROQ_RUN)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>
#define CROQ_NVIDIA_TYPES 1
#else
#include "../simulated/cuda_bf16.h"
#include "../simulated/cuda_fp16.h"
#include "../simulated/cuda_fp8.h"
#include "../simulated/cuda_runtime.h"
#endif

#define __co_device__ __device__
#define __co_host__ __host__
#define __co_any__ __host__ __device__
