#ifdef __x86_64__

#include "numerics/simd/loops.h"

namespace croq::numerics::simd {

extern const Kernels kAvx512;
const Kernels kAvx512 = kKernels;

}  // namespace croq::numerics::simd

#endif
