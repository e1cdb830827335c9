#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "support/system/files.h"
#include "support/system/process.h"
#include "tests/driver/invoke.h"

namespace croq::targets {

using driver::testing::source_path;
using testing::HasSubstr;
using Words = std::vector<std::string>;

#define SKIP_WITHOUT(program) \
  if (!find_program(program)) GTEST_SKIP() << (program) << " was not found"

struct Ran {
  /// Negative if it did not exit by itself.
  int status = 0;
  std::string text;
};

inline Ran run(Words words, Words environment = {}) {
  const ProcessResult result = run_process({.arguments = std::move(words),
                                            .timeout = std::chrono::minutes(9),
                                            .environment = std::move(environment)});
  return {result.ending == ProcessResult::Ending::Exited ? result.status : -1,
          result.output + result.errors};
}

inline Ran run_croq(Words words, Words environment = {}) {
  words.insert(words.begin(), CROQ_BINARY_DIR "/bin/croq");
  return run(std::move(words), std::move(environment));
}

inline std::string kernel_path(const std::string& name) {
  return source_path("tests/targets/kernels/" + name);
}

/// The `.co` files of a folder that hold no deliberate fault.
inline Words correct_files(const std::string& folder) {
  Words paths;
  for (const auto& entry : std::filesystem::directory_iterator(source_path(folder))) {
    const std::string path = entry.path();
    if (path.ends_with(".co") && !path.ends_with("_bad.co")) paths.push_back(path);
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace croq::targets
