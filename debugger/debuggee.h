#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "interp/run.h"
#include "support/source.h"

namespace croq::debugger {

/// An output that an earlier run has shown to be wrong.
struct Mismatch {
  Finding finding;
  /// The finding arises at the last of this many writes of the element, or else as the run ends.
  interp::Element element;
  int64_t writes = 0;
  /// If set, it arises at this execution of this statement instead, counted from 1.
  ir::StmtId stmt;
  int64_t visit = 0;
};

/// What is being debugged. The kernel, the sources and any device code must outlive its users.
struct Debuggee {
  const ir::Kernel& kernel;
  const Sources& sources;
  Scenario scenario;
  /// Once its `cancellation` is due, the run takes no further step in either direction.
  interp::RunOptions options;
  /// Makes the same arguments afresh at each call.
  std::function<std::vector<interp::Argument>()> make_arguments;
  /// An expression with the file's macros expanded.
  std::function<std::string(const std::string&)> expand_macros;
  /// Writes a `.npy` file. Throws `UsageError` rather than replace an input.
  std::function<void(const std::string& path, const interp::Tensor&)> save;
  std::vector<Mismatch> mismatches;

  /// Without its indentation, and safe for a terminal.
  std::string line_text(Location location) const;
};

/// Picks one of a run's findings. What is left empty matches any.
struct FindingKey {
  std::string code;
  uint32_t line = 0;
};

}  // namespace croq::debugger
