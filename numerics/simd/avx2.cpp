#ifdef __x86_64__

#include "numerics/simd/loops.h"

namespace croq::numerics::simd {

extern const Kernels kAvx2;
const Kernels kAvx2 = kKernels;

}  // namespace croq::numerics::simd

#endif
