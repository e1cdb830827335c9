#pragma once

// What the headers that are shared by the interpreter, host programs and device code build on.

#if defined(__HIPCC__) || defined(__CUDA__)
#define CROQ_ANYWHERE __attribute__((host, device)) inline
#elif defined(__CUDACC__)
#define CROQ_ANYWHERE __host__ __device__ inline
#else
#define CROQ_ANYWHERE inline
#endif

namespace croq {

CROQ_ANYWHERE unsigned bits_of(float value) {
#if defined(__CUDA_ARCH__) && !defined(__CUDA__)
  return __float_as_uint(value);
#else
  unsigned bits = 0;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
#endif
}

CROQ_ANYWHERE float float_of(unsigned bits) {
#if defined(__CUDA_ARCH__) && !defined(__CUDA__)
  return __uint_as_float(bits);
#else
  float value = 0;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
#endif
}

}  // namespace croq
