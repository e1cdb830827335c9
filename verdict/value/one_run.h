#pragma once

#include <optional>

#include "verdict/options.h"

/// The check of values on one set of inputs, for `run` and `debug`.
namespace croq::verdict {

/// A finding about values, and when a run shows it.
struct ValueFinding {
  Finding finding;
  /// The wrong element, and how often the run writes it. With no writes, only the end shows it.
  interp::Element element;
  int64_t writes = 0;
  /// If set, it shows sooner: at this execution of this statement, counted from 1.
  ir::StmtId stmt;
  int64_t visit = 0;
};

enum class Reason : uint8_t {
  /// Nothing is known to be wrong.
  Check,
  /// `verify` has reported a finding on these inputs.
  Replay,
};

/// Compares the kernel's values on this scenario with its `ensures` and its reference, first with
/// nothing rounded and then with its own types. None if they agree, if it has neither, or if the
/// run has a fault of another kind.
std::optional<ValueFinding> check_one_run(const ir::Kernel& kernel, const Scenario& scenario,
                                          const Options& options, Reason reason);

/// The same after a sound run of the scenario, which left these arguments. A long run is repeated
/// only if its outputs look wrong.
std::optional<ValueFinding> check_after_run(const ir::Kernel& kernel, const Scenario& scenario,
                                            const Options& options,
                                            const std::vector<interp::Argument>& arguments,
                                            const interp::RunResult& result);

}  // namespace croq::verdict
