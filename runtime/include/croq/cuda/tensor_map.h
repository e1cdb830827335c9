#pragma once

namespace croq::kernel {

/// The driver's `CUtensorMap`.
struct alignas(64) TensorMap {
  unsigned long long opaque[16];
};

}  // namespace croq::kernel
