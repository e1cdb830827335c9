#pragma once

#include <memory>

#include "debugger/debuggee.h"
#include "driver/load.h"

namespace croq::driver {

/// A kernel of the file with the inputs that the options give. If they leave a dimension open, the
/// shape is chosen as `verify` chooses its first. The result keeps the file alive. Throws
/// `UsageError` if the inputs do not fit.
std::shared_ptr<const debugger::Debuggee> make_debuggee(std::shared_ptr<LoadedFile> file,
                                                        const ir::Kernel& kernel, Options options,
                                                        interp::Arithmetic arithmetic);

}  // namespace croq::driver
