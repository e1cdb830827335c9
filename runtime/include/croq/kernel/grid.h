#pragma once

// What spans the grid. A target's own header includes this one last.

#include "collectives.h"

namespace croq::kernel {

CROQ_DEVICE s64 thread_in_grid() {
  return ((s64{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * blockDim.x +
         threadIdx.x;
}

/// `arrivals` starts at zero. The blocks' shares add up to 2^31, so each meeting flips its top bit.
CROQ_DEVICE void sync_grid(unsigned* arrivals) {
  constexpr unsigned kPhase = 0x80000000U;
  sync_block_from_role();
  if (threadIdx.x == 0) {
    const unsigned others = gridDim.x * gridDim.y * gridDim.z - 1;
    const bool first = blockIdx.x + blockIdx.y + blockIdx.z == 0;
    fence_device();
    const unsigned before = atomic_add<unsigned>(arrivals, first ? kPhase - others : 1);
    wait_until([=] { return ((before ^ observe(arrivals)) & kPhase) != 0; });
    fence_device();
  }
  sync_block_from_role();
}

}  // namespace croq::kernel
