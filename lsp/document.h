#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/load.h"
#include "lsp/remarks.h"

namespace croq::lsp {

/// What verifying one text gave.
struct Proof {
  FileReport report;
  /// Not empty if there are no verdicts: why.
  std::string problem;
};

/// A file that the editor has open.
struct Document {
  static constexpr FileId kMain{0};

  const SourceFile& source() const { return file.report.sources[kMain]; }
  /// The proof's once there is one, and until then the rules'.
  const FileReport& report() const { return proof ? proof->report : file.report; }

  std::string uri;
  std::string path;
  std::string text;
  int64_t version = 0;
  /// Changes whenever the text or a header does, and is never used twice.
  int64_t revision = 0;
  /// Whether what follows is of this revision.
  bool is_checked = false;
  api::LoadedFile file;
  std::vector<Remark> remarks;
  std::shared_ptr<const Proof> proof;
};

}  // namespace croq::lsp
