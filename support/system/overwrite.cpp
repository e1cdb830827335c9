#include "support/system/overwrite.h"

#include <fmt/core.h>

#include <filesystem>

#include "support/error.h"

namespace croq {

void refuse_to_overwrite(const std::string& option, const std::string& path,
                         std::span<const std::string> inputs) {
  namespace fs = std::filesystem;
  std::error_code missing;
  if (!fs::is_regular_file(path, missing)) return;
  if (path.ends_with(".co") || fs::canonical(path, missing).extension() == ".co") {
    throw UsageError(fmt::format(
        "{} would replace the source file '{}'; name another file, or remove this one first",
        option, path));
  }
  for (const std::string& input : inputs) {
    if (!fs::equivalent(path, input, missing)) continue;
    throw UsageError(
        fmt::format("{} would replace the input file '{}'; name another file", option, input));
  }
}

}  // namespace croq
