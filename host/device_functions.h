#pragma once

#include <memory>

#include "host/compiler.h"
#include "interp/device_code.h"

namespace croq::host {

/// Compiles the C++ that the module's valid kernels `call`. No host code is even generated.
///
/// Null if they call none. If it cannot be compiled, for whatever reason, each call stops as
/// unsupported and says why. Headers that hold device code are added to `sources`.
std::unique_ptr<interp::DeviceCode> load_device_functions(const ir::Module& module,
                                                          Sources& sources,
                                                          const CompileOptions& options);

}  // namespace croq::host
