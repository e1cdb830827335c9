#pragma once

#include "codegen/codegen.h"
#include "codegen/print/platform.h"

namespace croq::codegen {

// The macros that choose the parts of a generated file.

/// Define it to leave out the host code.
constexpr std::string_view kDeviceOnlyMacro = "CROQ_DEVICE_ONLY";
/// Define it to leave out the file's own C++, unless a kernel calls that.
constexpr std::string_view kLibraryMacro = "CROQ_LIBRARY";
/// Define it as well to leave out the runtime's own device code.
constexpr std::string_view kKernelsOnlyMacro = "CROQ_KERNELS_ONLY";
/// The line that a file has when its host code calls its own C++, and so cannot be compiled apart.
constexpr std::string_view kHostCallsCppLine = "#define CROQ_HOST_CALLS_CPP\n";

/// One file with the device code, the host code, the C ABI and the C++ around the kernels.
std::string print_program(const Program& program, const Options& options, const Platform& platform,
                          std::string_view backend);

}  // namespace croq::codegen
