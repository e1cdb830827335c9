#pragma once

#include <deque>
#include <vector>

#include "api/code_generator.h"

namespace croq::api {

/// The file loaded again for each set of macro values.
class Variants {
 public:
  /// Throws `UsageError` if one cannot stand in for the kernel.
  Variants(const LoadedFile& file, const Options& options, const BuildOptions& how);

  std::vector<codegen::Entry> entries;

 private:
  std::deque<LoadedFile> files_;
  std::deque<CodeGenerator> generators_;
};

}  // namespace croq::api
