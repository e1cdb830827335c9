#pragma once

#include "support/report.h"

namespace croq::verdict {

/// For a finding of a run on inputs that the user chose. A fault that is a warning because it needs
/// a special shape or special data becomes an error, since it has been given just those.
void judge_on_given_inputs(Finding& finding);

/// Removes the findings that a `croq-ignore` comment silences.
void drop_ignored(FileReport& report);

}  // namespace croq::verdict
