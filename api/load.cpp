#include "api/load.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/layer_options.h"
#include "frontend/lex/headers.h"
#include "ir/validate.h"
#include "support/codes/fault.h"
#include "support/error.h"
#include "support/system/files.h"
#include "support/text.h"

namespace croq::api {
namespace {

std::string text_of(const std::string& path, const Options& options) {
  std::optional<std::string> unsaved =
      options.frontend.files ? options.frontend.files(path) : std::nullopt;
  return unsaved ? std::move(*unsaved) : read_file(path, kMaxSourceBytes);
}

std::string kernel_names(const ir::Module& module) {
  std::vector<std::string> names;
  names.reserve(module.kernels.size());
  for (const ir::Kernel& kernel : module.kernels) names.push_back(kernel.name);
  return joined(names);
}

/// Malformed IR is our defect, and must not become a crash or a false proof further on.
void refuse_malformed(ir::Kernel& kernel, Findings& findings) {
  const std::vector<std::string> problems = ir::validate(kernel);
  if (problems.empty()) return;
  kernel.valid = false;
  findings.emplace_back(codes::kUnsupported, kernel.location,
                        "this kernel could not be lowered: " + problems.front());
  findings.back().kernel = kernel.name;
  findings.back().hint = "this is a defect of Croq; please report it";
}

}  // namespace

std::vector<const ir::Kernel*> LoadedFile::valid_kernels() const {
  std::vector<const ir::Kernel*> kernels;
  for (const ir::Kernel& kernel : module.kernels) {
    if (kernel.valid) kernels.push_back(&kernel);
  }
  return kernels;
}

const ir::Kernel* LoadedFile::only_kernel() const {
  if (report.kernels.size() > 1) {
    throw UsageError(fmt::format("'{}' has several kernels; choose one with --kernel: {}",
                                 report.path, kernel_names(module)));
  }
  const auto kernels = valid_kernels();
  return kernels.empty() ? nullptr : kernels.front();
}

KernelReport& LoadedFile::report_of(const ir::Kernel& kernel) {
  if (report.kernels.size() == module.kernels.size()) {
    return report.kernels[&kernel - module.kernels.data()];
  }
  return *std::find_if(report.kernels.begin(), report.kernels.end(),
                       [&](const KernelReport& entry) { return entry.name == kernel.name; });
}

LoadedFile load_file(const std::string& path, const Options& options) {
  return load_text(path, text_of(path, options), options);
}

LoadedFile load_text(const std::string& path, std::string_view text, const Options& options) {
  LoadedFile file;
  file.report.path = path;
  const FileId id = file.report.sources.add(path, text);
  frontend::Compilation compilation =
      frontend::compile(file.report.sources, id, frontend_options(options));
  file.module = std::move(compilation.module);
  file.report.findings = std::move(compilation.findings);
  file.symbols = std::move(compilation.index);
  file.printed = std::move(compilation.printed);

  const std::string& chosen = options.frontend.kernel;
  for (ir::Kernel& kernel : file.module.kernels) {
    if (kernel.valid) refuse_malformed(kernel, file.report.findings);
    if (kernel.valid && !has_errors(file.report.findings))
      std::ranges::move(codegen::note_slow_copies(kernel, *options.frontend.target),
                        std::back_inserter(file.report.findings));
    if (chosen.empty() || kernel.name == chosen) file.report.kernels.push_back({kernel.name});
  }
  if (file.report.kernels.empty() && !file.module.kernels.empty()) {
    throw UsageError(
        fmt::format("'{}' has no kernel '{}'; it has {}", path, chosen, kernel_names(file.module)));
  }
  return file;
}

Preprocessed preprocess(const std::string& path, const Options& options) {
  Preprocessed result{.report = {.path = path}};
  FileReport& report = result.report;
  const FileId id = report.sources.add(path, text_of(path, options));
  result.text =
      frontend::preprocess(report.sources, id, frontend_options(options), report.findings);
  return result;
}

std::vector<std::string> reachable_headers(const std::string& path, const Options& options) {
  return frontend::reachable_headers(path, options.frontend);
}

}  // namespace croq::api
