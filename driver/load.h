#pragma once

#include <string>
#include <vector>

#include "driver/console.h"
#include "driver/options.h"
#include "ir/kernel.h"
#include "support/report.h"

namespace croq::driver {

constexpr size_t kMaxSourceBytes = size_t{16} << 20;

/// A compiled file, and the report that a command goes on to fill.
struct LoadedFile {
  ir::Module module;
  /// Holds the frontend's findings, and one entry for each selected kernel, in order.
  FileReport report;
  /// What `print!` wrote.
  std::string printed;

  /// The selected kernels that have no errors.
  std::vector<const ir::Kernel*> valid_kernels() const;
  /// For commands that work on one kernel: null if it has errors. Throws `UsageError` if the file
  /// has several and none was chosen.
  const ir::Kernel* only_kernel() const;
  KernelReport& report_of(const ir::Kernel& kernel);
};

/// Throws `UsageError` if the file cannot be read, or has no kernel of the chosen name.
LoadedFile load_file(const std::string& path, const Options& options);
LoadedFile load_text(const std::string& path, std::string_view text, const Options& options);

/// `-E`.
int print_preprocessed(const Options& options, Console& console);

}  // namespace croq::driver
