#pragma once

#include <memory>

#include "api/expect.h"
#include "debugger/debuggee.h"

namespace croq::api {

struct ExpectingDebuggee {
  /// Its run has a finding for each output that differs, at the store of the worst element.
  std::shared_ptr<const debugger::Debuggee> debuggee;
  /// None if the kernel does not run to its end.
  std::vector<Agreement> agreements;
};

/// `make_debuggee`, with a first run that compares the outputs. Throws `UsageError`.
ExpectingDebuggee make_expecting_debuggee(const std::shared_ptr<LoadedFile>& file,
                                          const ir::Kernel& kernel, const Expectation& expectation,
                                          Options options);

}  // namespace croq::api
