#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"
#include "support/text.h"
#include "tests/driver/invoke.h"

namespace croq::debugger::testing {

inline const std::string kRing = driver::testing::source_path("tests/debugger/kernels/ring.co");
inline const std::string kScalar = driver::testing::source_path("tests/debugger/kernels/scalar.co");

/// The number of the first line that holds the text.
inline std::string line_of(const std::string& path, std::string_view text) {
  const std::string source = read_file(path, 1 << 20);
  int line = 1;
  for (const char c : source.substr(0, source.find(text))) line += c == '\n' ? 1 : 0;
  return std::to_string(line);
}

}  // namespace croq::debugger::testing
