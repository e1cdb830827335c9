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

/// What the values of a debugged run are compared with, besides the kernel's `ensures`.
struct ValueCheck {
  /// As `VerifyOptions::against`.
  std::string against;
  /// A finding about values is expected, so it is looked for however large the inputs are.
  bool is_replay = false;
};

/// The same debuggee, whose run also has a finding where it first makes a value that the contract
/// or the reference shows to be wrong. Throws `UsageError` for a reference that does not fit.
std::shared_ptr<const debugger::Debuggee> with_value_check(
    std::shared_ptr<const debugger::Debuggee> plain, const ValueCheck& how, const Options& options);

/// The same debuggee, whose run ends with a finding for each output that it writes only in part and
/// that is declared on this line.
std::shared_ptr<const debugger::Debuggee> with_coverage_check(
    std::shared_ptr<const debugger::Debuggee> plain, uint32_t line);

}  // namespace croq::api
