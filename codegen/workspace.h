#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "codegen/codegen.h"
#include "support/system/files.h"

namespace croq::codegen {

using Command = std::vector<std::string>;

inline Command operator+(Command left, const Command& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

/// A private folder in which a backend runs its compilers on one generated file.
class Workspace {
 public:
  /// Writes `source` as `name`, and the runtime headers beside it.
  Workspace(std::string_view source, const std::string& name, const Options& options);

  /// The options that find the runtime headers, the user's folders, and MPI if the source uses it.
  const std::vector<std::string>& includes() const { return includes_; }
  /// Runs a compiler in the folder. Throws `UsageError` with its messages if it fails.
  void run(const std::vector<std::string>& command);
  Compiled take(const std::string& output);

 private:
  TemporaryDirectory directory_;
  std::vector<std::string> includes_;
  Cancellation cancellation_;
  std::string log_;
};

/// The program that an environment variable names, or else the first of `candidates` that exists.
std::optional<std::string> find_tool(const char* variable,
                                     const std::vector<std::string>& candidates);

/// A C++ compiler for host code: `CROQ_CXX`, or the system's.
std::optional<std::string> find_host_compiler();

}  // namespace croq::codegen
