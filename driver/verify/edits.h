#pragma once

#include <string>
#include <vector>

#include "support/finding.h"

namespace croq::driver {

struct Edit {
  /// As an instruction to the author.
  std::string description;
  /// The whole file after it.
  std::string text;
};

/// Small edits that might cure a fault of synchronisation, likeliest first: add or widen a barrier,
/// move a barrier, a wait or a trigger, add a wait, or add `= ready`. None has been checked.
std::vector<Edit> edits_for(const SourceFile& source, const Finding& finding);

}  // namespace croq::driver
