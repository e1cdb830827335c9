#include "api/build.h"

#include <fmt/core.h>

#include <array>

#include "api/code_generator.h"
#include "api/layer_options.h"
#include "api/variants.h"
#include "host/cpp_source.h"
#include "support/codes/fault.h"
#include "support/error.h"
#include "tune/inspect/native.h"

namespace croq::api {

ChecksUnfinished::ChecksUnfinished(const ir::Kernel& kernel)
    : Cancelled(
          fmt::format("time ran out before the entry checks of `{}` were inferred", kernel.name)),
      finding(codes::kLimitReached, kernel.location, what()) {
  finding.kernel = kernel.name;
  finding.hint = "raise `--timeout`";
}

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

Built build(const LoadedFile& file, const Options& options, const BuildOptions& how) {
  const codegen::Backend& backend = chosen_backend(options);
  if (const std::string missing = backend.missing_tools(how.artifact); !missing.empty())
    throw UsageError(missing);
  const codegen::Program program = program_of(file);
  if (has_errors(file.report.findings))
    throw UsageError(fmt::format("'{}' has errors", file.report.path));
  codegen::Options settings = codegen_options(options, file.report.path);
  settings.line_directives = how.line_directives;
  const Variants variants(file, options, how);
  const std::string source =
      CodeGenerator(file, options, how.checks)
          .source_of(file.valid_kernels(), settings, Cpp::Always, variants.entries);
  options.progress("compiling " + file.report.path);
  codegen::Compiled compiled;
  try {
    compiled = backend.compile(source, how.artifact, settings);
  } catch (const UsageError& error) {
    // Only the linker can tell, since a library may bring one.
    const bool lacks_main =
        how.artifact == codegen::Artifact::Executable &&
        !host::may_define_main(file.report.sources) &&
        std::string_view(error.what()).find("reference to `main") != std::string_view::npos;
    if (!lacks_main) throw;
    throw UsageError(
        fmt::format("'{}' has no `main`, so it makes no program; for a library, give `-o` a name "
                    "that ends in .so",
                    file.report.path));
  }
  return {.bytes = std::move(compiled.bytes),
          .header = how.artifact == codegen::Artifact::Shared ? codegen::c_header(program) : "",
          .log = std::move(compiled.log)};
}

ir::Kernel optimised_ir(const LoadedFile& file, const ir::Kernel& kernel, const Options& options,
                        EntryChecks checks) {
  return CodeGenerator(file, options, checks).optimised(kernel);
}

std::string export_source(const LoadedFile& file, const ir::Kernel& kernel, const Options& options,
                          RuntimeHeaders headers) {
  std::string source = CodeGenerator(file, options)
                           .source_of(std::array{&kernel},
                                      codegen_options(options, file.report.path), Cpp::IfCalled);
  if (headers == RuntimeHeaders::Pasted) source = tune::with_runtime_headers(source);
  // Once the file is edited, messages must point into it and not into the `.co` file.
  return tune::without_line_directives(source);
}

}  // namespace croq::api
