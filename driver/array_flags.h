#pragma once

#include <string>
#include <vector>

#include "api/expect.h"
#include "driver/command.h"

namespace croq::driver {

/// Whether the value of `--arg` or `--expect` is an archive with no `NAME=` before it.
bool is_bare_archive(const std::string& text);

/// Throws `UsageError`, which says how to save the tensor instead, if it is a PyTorch pickle.
void refuse_pickle(const std::string& option, const std::string& text);

/// `--expect` and its tolerances as they were typed.
class ExpectFlags {
 public:
  std::vector<Flag> flags();
  /// Throws `UsageError` for a malformed value.
  api::Expectation resolve() const;

 private:
  std::vector<std::string> expected_;
  std::string absolute_;
  std::string relative_;
};

}  // namespace croq::driver
