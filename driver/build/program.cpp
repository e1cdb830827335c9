#include "driver/build/program.h"

#include <fmt/core.h>

#include <filesystem>

#include "driver/verify/verify.h"
#include "support/error.h"

namespace croq::driver {

const codegen::Backend& chosen_backend(const Options& options) {
  const codegen::Backend* backend = codegen::find_backend(options.backend);
  if (backend == nullptr)
    throw UsageError(fmt::format("there is no backend for -t {}", options.backend));
  if (!backend->supports(*options.frontend.target)) {
    throw UsageError(fmt::format("-t {} cannot build for --arch {}", options.backend,
                                 options.frontend.target->name));
  }
  return *backend;
}

codegen::Options codegen_options(const Options& options, const std::string& path) {
  codegen::Options settings{.target = options.frontend.target,
                            .fast_math = options.fast_math,
                            .defines = options.frontend.defines};
  if (options.runtime_check == "none") settings.checks = codegen::RuntimeChecks::None;
  if (options.runtime_check == "all") settings.checks = codegen::RuntimeChecks::All;
  settings.include_directories = {std::filesystem::path(path).parent_path() / "."};
  for (const std::string& folder : options.frontend.include_directories)
    settings.include_directories.push_back(folder);
  return settings;
}

codegen::Program program_of(const LoadedFile& file) {
  codegen::Program program{.module = &file.module};
  for (const ir::Kernel* kernel : file.valid_kernels()) {
    program.entries.push_back({.kernel = kernel, .sources = &file.report.sources});
  }
  if (program.entries.size() < file.report.kernels.size()) {
    throw UsageError(fmt::format("'{}' has a kernel that cannot be compiled", file.report.path));
  }
  return program;
}

codegen::Program guarded_program_of(LoadedFile& file, const Options& options) {
  codegen::Program program = program_of(file);
  if (options.runtime_check == "none") return program;
  for (codegen::Entry& entry : program.entries) {
    GuardedKernel guarded = guard_kernel(*entry.kernel, options);
    file.module.kernels[entry.kernel - file.module.kernels.data()] = std::move(guarded.kernel);
    entry.bounds_proved = guarded.bounds_proved;
  }
  return program;
}

}  // namespace croq::driver
