#pragma once

#include <iosfwd>

namespace croq::driver {

struct HeldReport;

/// What an output stream leads to.
enum class Sink { File, Terminal };

/// Where a command reads and writes.
struct Console {
  std::istream& in;
  std::ostream& out;
  std::ostream& err;
  bool in_is_terminal = false;
  Sink out_sink = Sink::File;
  Sink err_sink = Sink::File;
  /// While a command runs with a format other than text: where its reports go.
  HeldReport* held = nullptr;
};

enum ExitStatus { kSuccess = 0, kFailure = 1, kUsage = 2, kIncomplete = 3 };

}  // namespace croq::driver
