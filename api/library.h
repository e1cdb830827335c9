#pragma once

#include <span>

#include "api/load.h"
#include "runtime/include/croq/abi.h"

namespace croq::api {

/// The selected kernels as a shared library, which stays loaded until the process ends. It is built
/// only if the cache has none for the same text, options, compilers and Croq. Throws as `build`.
std::span<const croq_kernel_v2> open_library(const LoadedFile& file, const Options& options);

}  // namespace croq::api
