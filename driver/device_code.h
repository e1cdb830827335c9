#pragma once

#include <memory>

#include "driver/load.h"
#include "host/compiler.h"
#include "interp/device_code.h"

namespace croq::driver {

host::CompileOptions compile_options(const Options& options);

/// For `RunOptions::device_code`. Null, at no cost, if no valid kernel has a `call`. It runs no
/// host code. Without Clang, or if the C++ does not compile, each call is reported as unsupported.
std::unique_ptr<interp::DeviceCode> load_device_code(LoadedFile& file, const Options& options);

}  // namespace croq::driver
