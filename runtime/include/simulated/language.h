#pragma once

// CUDA's keywords. `croq run` compiles in Clang's CUDA mode, where they have their real meaning; a
// plain C++ compiler ignores them.

#ifdef CROQ_RUN

#define __CUDACC__ 1
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))

// Device code may name anything in the C library. Reaching a function that a GPU lacks is reported
// when it happens. The C++ library's wrappers must stay out: they are mostly `constexpr`, and so
// open to device code already.
#include <cstddef>
#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS
#pragma clang force_cuda_host_device begin
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#pragma clang force_cuda_host_device end
#undef _GLIBCXX_INCLUDE_NEXT_C_HEADERS

#else

#define __host__
#define __device__
#define __global__
#define __constant__

#endif

#include <math.h>
#include <stdlib.h>

#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)
#define __grid_constant__
