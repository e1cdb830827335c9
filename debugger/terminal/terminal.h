#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "debugger/debuggee.h"
#include "support/finding.h"
#include "support/render/render.h"

namespace croq::debugger {

struct TerminalOptions {
  /// Commands to run first. With any, the session then ends unless it is interactive.
  std::vector<std::string> script;
  bool scripted = false;
  /// Whether the process's standard input and output are a terminal, to edit lines on.
  bool interactive = false;
  /// The finding to open at; none is the first line.
  std::optional<FindingKey> finding;
  TextStyle style;
  /// Where the history is kept between sessions; empty for nowhere.
  std::string history_path;
};

/// Talks to the user until `quit` or the end of the input, and gives the findings that were met. If
/// the run was cancelled on the way, it throws `Cancelled` instead.
Findings run_terminal(const Debuggee& debuggee, const TerminalOptions& options, std::istream& in,
                      std::ostream& out);

}  // namespace croq::debugger
