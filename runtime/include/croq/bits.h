#pragma once

// What the headers that are shared by the interpreter, host programs and device code build on.

#if defined(__CUDACC__)
#define CROQ_ANYWHERE __host__ __device__ inline
#elif defined(__HIPCC__)
#define CROQ_ANYWHERE __attribute__((host, device)) inline
#else
#define CROQ_ANYWHERE inline
#endif

namespace croq {

CROQ_ANYWHERE unsigned bits_of(float value) {
#ifdef __CUDA_ARCH__
  return __float_as_uint(value);
#else
  unsigned bits = 0;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
#endif
}

CROQ_ANYWHERE float float_of(unsigned bits) {
#ifdef __CUDA_ARCH__
  return __uint_as_float(bits);
#else
  float value = 0;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
#endif
}

}  // namespace croq
