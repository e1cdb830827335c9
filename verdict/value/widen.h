#pragma once

#include "interp/tensor.h"
#include "ir/kernel.h"

namespace croq::verdict {

/// A kernel as it would be if nothing rounded: every float is an `F64`, so every conversion between
/// floats is the identity. Its statements and expressions keep their ids. Only the interpreter can
/// run it.
struct WideKernel {
  /// The `narrow` buffers keep their types, as do those that copies and MMAs tie to them.
  explicit WideKernel(const ir::Kernel& original, const std::vector<ir::BufferId>& narrow = {});

  ir::Kernel kernel;
  /// C++ and sparse metadata need some types as they are. This is the most that those round by.
  double roundoff = 0;
};

/// A float tensor as `F64`. It shares the elements of any other, or of one that already is.
interp::Tensor widened(const interp::Tensor& tensor);

}  // namespace croq::verdict
