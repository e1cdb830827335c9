#pragma once

#include <string>
#include <string_view>

namespace croq {

/// The path of a file or folder that is installed with Croq, in `../lib/croq` as seen from the
/// running program: `include` is the runtime headers. Throws `UsageError` if it is missing.
std::string installed_path(std::string_view name);

}  // namespace croq
