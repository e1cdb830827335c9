#pragma once

#include <string>

#include "frontend/frontend.h"
#include "ir/print.h"

namespace croq::frontend {

/// A source text after the frontend.
struct Compiled {
  explicit Compiled(std::string_view text, const Options& options = {}, std::string path = "k.co")
      : result(compile(sources, sources.add(std::move(path), text), options)) {}

  /// Each finding that is no note, as `line:code`.
  std::vector<std::string> problems() const {
    std::vector<std::string> found;
    for (const Finding& finding : result.findings) {
      if (finding.severity == Severity::Note) continue;
      found.push_back(std::to_string(finding.location.line) + ":" +
                      std::string(finding.code->name));
    }
    return found;
  }

  /// The first kernel's IR, or its first finding if it has none.
  std::string ir() const {
    const auto& kernels = result.module.kernels;
    return !kernels.empty() && kernels[0].valid ? ir::to_string(kernels[0])
                                                : result.findings.at(0).message;
  }

  Sources sources;
  Compilation result;
};

}  // namespace croq::frontend
