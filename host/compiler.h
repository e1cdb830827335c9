#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/jit.h"
#include "ir/target.h"
#include "support/cancellation.h"
#include "support/finding.h"

namespace croq::host {

/// Clang is stopped after this long.
constexpr std::chrono::seconds kCompileTimeLimit{300};

struct CompileOptions {
  /// As written after `-D` and `-I`.
  std::vector<std::string> defines;
  std::vector<std::string> include_directories;
  const ir::Target* target = &ir::default_target();
  Cancellation cancellation;
};

enum class Side { Host, Device };

struct Compiled {
  /// Null if there are findings.
  std::unique_ptr<LinkedCode> code;
  Findings findings;
};

/// Compiles one side of the text of `cpp_source`, or finds it in the cache, and links it with
/// `symbols`. None of it runs. The first of `sources` is the main file, and headers that findings
/// name are added. Throws `UsageError` if Clang or LLVM is missing.
Compiled compile(const std::string& text, Side side, const std::map<std::string, void*>& symbols,
                 Sources& sources, const CompileOptions& options);

/// `$CROQ_CLANG`, or Clang 19 in its usual places. Throws `UsageError` if there is none.
std::string find_clang();

}  // namespace croq::host
