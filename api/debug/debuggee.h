#pragma once

#include <memory>

#include <optional>
#include "api/load.h"
#include "debugger/debuggee.h"

namespace croq::api {

/// A kernel of the file with the inputs that the options give. If they leave a dimension open, the
/// shape is chosen as `verify` chooses its first. The result keeps the file alive. Throws
/// `UsageError` if the inputs do not fit. `arithmetic` overrules the options'.
std::shared_ptr<const debugger::Debuggee> make_debuggee(
    std::shared_ptr<LoadedFile> file, const ir::Kernel& kernel, Options options,
    std::optional<interp::Arithmetic> arithmetic = {});

}  // namespace croq::api
