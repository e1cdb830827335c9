#pragma once

#include <span>
#include <string>

namespace croq {

/// Throws `UsageError` if writing `path` would replace a `.co` file or one of `inputs`, by whatever
/// name or link. `option` is what asked for it, such as "-o".
void refuse_to_overwrite(const std::string& option, const std::string& path,
                         std::span<const std::string> inputs);

}  // namespace croq
