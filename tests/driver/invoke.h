#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "driver/cli.h"

namespace croq::driver::testing {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs `croq WORDS...` in this process.
inline Outcome invoke(const std::vector<std::string>& words, Sink sink = Sink::File) {
  std::istringstream in;
  std::ostringstream out;
  std::ostringstream err;
  Console console{.in = in, .out = out, .err = err, .out_sink = sink};
  const int status = run_cli(words, console);
  return {status, out.str(), err.str()};
}

inline std::string source_path(const std::string& relative) {
  return std::string(CROQ_SOURCE_DIR) + "/" + relative;
}

}  // namespace croq::driver::testing
