#pragma once

#include <vector>

#include "ir/kernel.h"

namespace croq::frontend {

/// Each `// croq-ignore(CODE): REASON` in the sources. The reason is required, and what is
/// incomplete cannot be silenced.
std::vector<ir::Ignored> find_ignored(const Sources& sources);

}  // namespace croq::frontend
