#pragma once

#include <string>
#include <vector>

#include <optional>
#include "driver/command.h"

namespace croq::driver {

/// The shared options as they were typed.
class SharedFlags {
 public:
  std::vector<Flag> flags();
  /// Throws `UsageError` for a malformed value.
  Options resolve() const;

 private:
  Options plain_;
  std::vector<std::string> shapes_, arguments_, blocks_;
  std::string arch_, dialect_, compiler_, numerics_, backend_, runtime_check_, format_, colour_;
  std::string seed_, jobs_, timeout_, steps_, local_capacity_;
};

/// From `--tolerance`, which may be empty. Throws `UsageError`.
std::optional<double> parse_tolerance(const std::string& text);

/// Rewrites Choreo's spellings into ours, and drops its switches that change no meaning.
std::vector<std::string> translate_choreo_flags(const std::vector<std::string>& words);

}  // namespace croq::driver
