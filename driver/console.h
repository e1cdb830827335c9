#pragma once

#include <iosfwd>

namespace croq::driver {

struct HeldReport;

/// Where a command reads and writes.
struct Console {
  std::istream& in;
  std::ostream& out;
  std::ostream& err;
  bool in_is_terminal = false;
  bool out_is_terminal = false;
  bool err_is_terminal = false;
  /// While a command runs with a format other than text: where its reports go.
  HeldReport* held = nullptr;
};

enum ExitStatus { kSuccess = 0, kFailure = 1, kUsage = 2, kIncomplete = 3 };

}  // namespace croq::driver
