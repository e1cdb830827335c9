#include "driver/build/program.h"

#include <fmt/core.h>

#include <filesystem>

#include "driver/output.h"
#include "support/codes/fault.h"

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

ChecksUnfinished::ChecksUnfinished(const ir::Kernel& kernel)
    : UsageError(
          fmt::format("time ran out before the entry checks of `{}` were inferred", kernel.name)),
      finding(codes::kLimitReached, kernel.location, what()) {
  finding.kernel = kernel.name;
  finding.hint = "raise `--timeout`";
}

int report_unfinished(const ChecksUnfinished& error, LoadedFile& file, const Options& options,
                      Console& console) {
  file.report.findings = {error.finding};
  print_aside(file.report, options, console);
  return kIncomplete;
}

const GuardedKernel& CodeGenerator::guarded(const ir::Kernel& kernel) {
  if (const auto found = guarded_.find(&kernel); found != guarded_.end()) return found->second;
  if (!infers_checks_ || options_.runtime_check == "none") return guarded_[&kernel] = {kernel};
  GuardedKernel result = guard_kernel(kernel, options_);
  if (options_.cancellation.is_due()) throw ChecksUnfinished(kernel);
  return guarded_[&kernel] = std::move(result);
}

ir::Kernel CodeGenerator::optimised(const ir::Kernel& kernel) {
  return codegen::optimise(guarded(kernel).kernel, *options_.frontend.target);
}

std::string CodeGenerator::source_of(std::span<const ir::Kernel* const> kernels,
                                     const codegen::Options& settings, bool with_cpp) {
  codegen::Program program;
  for (const ir::Kernel* kernel : kernels) {
    const GuardedKernel& entry = guarded(*kernel);
    program.entries.push_back({.kernel = &entry.kernel,
                               .sources = &file_.report.sources,
                               .bounds_proved = entry.bounds_proved});
    with_cpp |= codegen::calls_cpp(*kernel);
  }
  if (with_cpp) program.module = &file_.module;
  return chosen_backend(options_).generate(program, settings);
}

}  // namespace croq::driver
