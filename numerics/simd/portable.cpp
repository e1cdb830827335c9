#include "numerics/simd/loops.h"

namespace croq::numerics::simd {

const Kernels& portable() { return kKernels; }

#ifdef __x86_64__

extern const Kernels kAvx2;
extern const Kernels kAvx512;

// Every processor with AVX2 and FMA has F16C too.
const Kernels* avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? &kAvx2 : nullptr;
}

const Kernels* avx512() { return __builtin_cpu_supports("avx512f") ? &kAvx512 : nullptr; }

#else

const Kernels* avx2() { return nullptr; }
const Kernels* avx512() { return nullptr; }

#endif

const Kernels& best() {
  if (const Kernels* kernels = avx512()) return *kernels;
  if (const Kernels* kernels = avx2()) return *kernels;
  return portable();
}

}  // namespace croq::numerics::simd
