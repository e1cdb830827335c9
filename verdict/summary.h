#pragma once

#include <optional>

#include "interp/device_code.h"
#include "ir/analysis/regions.h"

namespace croq::verdict {

/// What proofs are about, if the kernel calls C++. `device_code` may be null.
inline std::optional<interp::SummarisedKernel> summary_of(const ir::Kernel& kernel,
                                                          interp::DeviceCode* device_code) {
  if (device_code == nullptr || !ir::contains<ir::Call>(kernel, kernel.body)) return std::nullopt;
  return device_code->summarise(kernel);
}

}  // namespace croq::verdict
