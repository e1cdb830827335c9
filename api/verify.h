#pragma once

#include <string>

#include "api/load.h"

namespace croq::api {

struct VerifyOptions {
  /// Whether to look for an edit that cures an error, which verifies the file again.
  bool suggest_fixes = true;
  /// A kernel with the same parameters, whose values each kernel must have: `FILE.co`, or
  /// `FILE.co:KERNEL`. May be empty.
  std::string against;
  /// An existing folder that gets each solver query as SMT-LIB, or empty.
  std::string smt_directory;
};

/// Gives each selected kernel its verdicts and findings in `file.report`, and finishes that. Throws
/// `UsageError` if the given inputs do not fit a kernel.
void verify(LoadedFile& file, const Options& options, const VerifyOptions& how = {});

}  // namespace croq::api
