#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "api/code_generator.h"
#include "codegen/codegen.h"
#include "tests/driver/invoke.h"

namespace croq::codegen::testing {

inline const Backend& cuda() { return *find_backend("cuda"); }

#define SKIP_WITHOUT_NVCC()                                                                   \
  if (const std::string missing = cuda().missing_tools(Artifact::Shared); !missing.empty()) { \
    GTEST_SKIP() << missing;                                                                  \
  }

/// The kernels of a text, which must have no errors.
struct Loaded {
  explicit Loaded(std::string_view text, std::string_view arch = "sm_90a") {
    api::Options request;
    options.target = request.frontend.target = ir::find_target(arch);
    options.line_directives = false;
    file = api::load_text("k.co", text, request);
    for (const Finding& finding : file.report.findings) {
      EXPECT_NE(finding.severity, Severity::Error)
          << finding.location.line << ": " << finding.message;
    }
    program = api::program_of(file);
  }
  Loaded(const Loaded&) = delete;

  std::string source() const { return cuda().generate(program, options); }

  api::LoadedFile file;
  Program program;
  Options options;
};

inline int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

}  // namespace croq::codegen::testing
