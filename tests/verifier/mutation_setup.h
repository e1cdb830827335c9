#pragma once

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "api/load.h"
#include "support/system/files.h"
#include "support/text.h"

namespace croq::verifier {

inline int64_t from_environment(const char* name, int64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : parse_integer(text).value();
}

/// The kernels that are expected to have no finding.
inline std::vector<std::string> correct_files(std::vector<std::string> folders) {
  if (const char* folder = std::getenv("CROQ_MUTANT_FILES")) folders = {folder};
  std::vector<std::string> paths;
  for (const std::string& folder : folders) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.path().extension() != ".co") continue;
      const std::string text = read_file(entry.path(), api::kMaxSourceBytes);
      if (text.find("// expect") == std::string::npos) paths.push_back(entry.path());
    }
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace croq::verifier
