#include "support/system/installation.h"

#include <fmt/core.h>

#include <filesystem>

#include "support/error.h"
#include "support/system/process.h"

namespace croq {

std::string installed_path(std::string_view name) {
  const std::filesystem::path program = executable_path();
  std::string path = program.parent_path().parent_path() / "lib" / "croq" / name;
  std::error_code error;
  if (!std::filesystem::exists(path, error)) {
    throw UsageError(fmt::format("this installation of Croq is incomplete: '{}' is missing", path));
  }
  return path;
}

}  // namespace croq
