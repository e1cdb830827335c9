#include "codegen/workspace.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "codegen/mpi/level.h"
#include "codegen/runtime_files.h"
#include "support/error.h"
#include "support/system/process.h"
#include "support/text.h"

namespace croq::codegen {
namespace {

constexpr size_t kMaxArtifactBytes = size_t{2} << 30;
constexpr size_t kMaxMessageBytes = 8000;
constexpr std::chrono::minutes kCompilerTimeout{30};

}  // namespace

Workspace::Workspace(std::string_view source, const std::string& name, const Options& options)
    : includes_{"-Iinclude"}, cancellation_(options.cancellation) {
  write_runtime_files(directory_ / "include");
  write_file(directory_ / name, source);
  // nvcc hands its options to a shell, so the user's folders are reached through links of ours.
  for (const std::string& folder : options.include_directories) {
    const std::string link = fmt::format("include{}", includes_.size());
    std::error_code error;
    std::filesystem::create_directory_symlink(std::filesystem::absolute(folder, error),
                                              directory_ / link, error);
    if (error)
      throw UsageError(
          fmt::format("cannot use the include folder {}: {}", folder, error.message()));
    includes_.push_back("-I" + link);
  }
  if (source.find(mpi::kIncludeLine) != std::string_view::npos)
    includes_ = includes_ + mpi::compiler_options();
}

void Workspace::run(const std::vector<std::string>& command) {
  const ProcessResult result = run_process({.arguments = command,
                                            .timeout = kCompilerTimeout,
                                            .cancellation = cancellation_,
                                            .directory = directory_.path(),
                                            .environment = {"TMPDIR=."}});
  const std::string messages = result.output + result.errors;
  log_ += messages;
  if (result.succeeded()) return;
  cancellation_.throw_if_due();
  throw UsageError(fmt::format("{} {}:\n{}", command.front(), result.describe(),
                               printable(trim(messages).substr(0, kMaxMessageBytes))));
}

Compiled Workspace::take(const std::string& output) {
  return {read_file(directory_ / output, kMaxArtifactBytes), std::move(log_)};
}

std::optional<std::string> find_tool(const char* variable,
                                     const std::vector<std::string>& candidates) {
  const char* chosen = std::getenv(variable);
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  for (const std::string& name : is_chosen ? std::vector<std::string>{chosen} : candidates) {
    if (const auto path = find_program(name)) return std::filesystem::absolute(*path);
  }
  return std::nullopt;
}

std::optional<std::string> find_host_compiler() {
  return find_tool("CROQ_CXX", {"c++", "g++", "clang++"});
}

}  // namespace croq::codegen
