#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "support/system/files.h"

namespace croq::frontend {

/// The text of each kernel under `folder`, with the directives before it.
inline std::vector<std::string> sample_files(const std::string& folder) {
  std::vector<std::string> texts;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(CROQ_SOURCE_DIR "/" + folder)) {
    if (entry.path().extension() != ".co") continue;
    const std::string text = read_file(entry.path().string(), 1 << 20);
    if (text.find("too-complex") == std::string::npos)
      texts.push_back(text.substr(0, text.find("int main")));
  }
  std::ranges::sort(texts);
  return texts;
}

}  // namespace croq::frontend
