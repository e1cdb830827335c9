#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/finding.h"

namespace croq {

/// The bytes of a file after edits that do not overlap, whatever file they name. Its byte-order
/// mark and line endings are kept, and new lines end as its first does.
std::string apply_edits(std::string_view bytes, std::vector<TextEdit> edits);

}  // namespace croq
