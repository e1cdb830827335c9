#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "debugger/debuggee.h"

namespace croq::debugger::dap {

/// A kernel that is ready to be debugged.
struct LaunchTarget {
  std::shared_ptr<const Debuggee> debuggee;
  std::optional<FindingKey> finding;
  /// What loading it had to say.
  std::string messages;
};

/// Loads what `croq debug WORDS...` would. Throws `UsageError` if it cannot.
using Loader = std::function<LaunchTarget(const std::vector<std::string>& words)>;

/// Serves one editor until it disconnects. If the run was cancelled on the way, it then throws
/// `Cancelled`.
void serve(const Loader& load, std::istream& in, std::ostream& out);

}  // namespace croq::debugger::dap
