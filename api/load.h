#pragma once

#include <string>
#include <vector>

#include "api/options.h"
#include "ir/kernel.h"
#include "support/report.h"

namespace croq::api {

constexpr size_t kMaxSourceBytes = size_t{16} << 20;

/// A compiled file, and the report that a request goes on to fill.
struct LoadedFile {
  ir::Module module;
  /// Holds the frontend's findings, and one entry for each selected kernel, in order.
  FileReport report;
  /// What `print!` wrote.
  std::string printed;
  /// Empty unless `Options::frontend.index_symbols` is set.
  frontend::SymbolIndex symbols;

  /// The selected kernels that have no errors.
  std::vector<const ir::Kernel*> valid_kernels() const;
  /// For requests that work on one kernel: null if it has errors. Throws `UsageError` if the file
  /// has several and none was chosen.
  const ir::Kernel* only_kernel() const;
  KernelReport& report_of(const ir::Kernel& kernel);
};

/// Checks the language and hardware rules, and lowers the kernels. What is wrong with the text
/// becomes a finding. Throws `UsageError` if the file cannot be read or has no kernel of the chosen
/// name, and `Cancelled`.
LoadedFile load_file(const std::string& path, const Options& options);
/// The same for text in memory. `path` names it in findings, and says where its headers are.
LoadedFile load_text(const std::string& path, std::string_view text, const Options& options);

struct Preprocessed {
  /// The file with its kernels' macros expanded.
  std::string text;
  FileReport report;
};

Preprocessed preprocess(const std::string& path, const Options& options);

/// The paths of the headers that the file may include, even under a false `#if`.
std::vector<std::string> reachable_headers(const std::string& path, const Options& options);

}  // namespace croq::api
