#pragma once

#include <memory>

#include "api/load.h"
#include "interp/device_code.h"

namespace croq::api {

/// For `RunOptions::device_code`. Null, at no cost, if no valid kernel has a `call`. It runs no
/// host code. Without Clang, or if the C++ does not compile, each call is reported as unsupported.
std::unique_ptr<interp::DeviceCode> load_device_code(LoadedFile& file, const Options& options);

}  // namespace croq::api
