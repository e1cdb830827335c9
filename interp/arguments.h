#pragma once

#include <vector>

#include "interp/run.h"

namespace croq::interp {

/// The value of each of the kernel's dimensions, read from the tensors. Throws `UsageError` if an
/// argument has the wrong type or shape, or two disagree on a dimension.
std::vector<int64_t> dimensions_of(const ir::Kernel& kernel,
                                   const std::vector<Argument>& arguments);

/// Fills a tensor as `make_arguments` does the n-th parameter; `range` may be null. The bits are
/// the same on every machine.
void fill_randomly(const Tensor& tensor, uint64_t seed, size_t parameter, const DataRange* range);

}  // namespace croq::interp
