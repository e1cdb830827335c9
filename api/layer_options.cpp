#include "api/layer_options.h"

#include <filesystem>

namespace croq::api {

frontend::Options frontend_options(const Options& options) {
  frontend::Options language = options.frontend;
  language.cancellation = options.cancellation;
  return language;
}

interp::RunOptions run_options(const Options& options) {
  return {
      .target = options.frontend.target,
      .arithmetic = options.fast_numerics ? interp::Arithmetic::Fast : interp::Arithmetic::Exact,
      .seed = options.inputs.scenario.seed,
      .jobs = options.jobs,
      .blocks = options.inputs.scenario.blocks,
      .step_limit = options.step_limit.value_or(interp::kDefaultStepLimit),
      .cancellation = options.cancellation};
}

verdict::Options verdict_options(const Options& options) {
  return {.target = options.frontend.target,
          .inputs = options.inputs,
          .jobs = options.jobs,
          .step_limit = options.step_limit,
          .cancellation = options.cancellation,
          .progress = options.progress};
}

host::CompileOptions compile_options(const Options& options) {
  return {.defines = options.frontend.defines,
          .include_directories = options.frontend.include_directories,
          .target = options.frontend.target,
          .cancellation = options.cancellation};
}

codegen::Options codegen_options(const Options& options, const std::string& path) {
  codegen::Options settings{.target = options.frontend.target,
                            .fast_math = options.fast_math,
                            .checks = options.runtime_checks,
                            .defines = options.frontend.defines,
                            .cancellation = options.cancellation};
  settings.include_directories = {std::filesystem::path(path).parent_path() / "."};
  for (const std::string& folder : options.frontend.include_directories)
    settings.include_directories.push_back(folder);
  return settings;
}

}  // namespace croq::api
