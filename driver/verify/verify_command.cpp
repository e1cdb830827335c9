#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <set>

#include "driver/batch.h"
#include "driver/command.h"
#include "driver/device_code.h"
#include "driver/verify/verify.h"
#include "support/error.h"

namespace croq::driver {
namespace {

void make_directory(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error)
    throw UsageError(fmt::format("cannot create '{}': {}", path.string(), error.message()));
}

/// A folder's name for each file: its stem, numbered if an earlier file has it too.
std::map<std::string, std::string> folder_names(const std::vector<std::string>& paths) {
  std::map<std::string, std::string> names;
  std::set<std::string> taken;
  for (const std::string& path : paths) {
    const std::string stem = std::filesystem::path(path).stem();
    std::string name = stem;
    for (int nth = 2; !taken.insert(name).second; ++nth) name = fmt::format("{}-{}", stem, nth);
    names.emplace(path, name);
  }
  return names;
}

/// A kernel with an error of the frontend is neither proved nor run.
void judge_invalid(KernelReport& kernel, const Findings& findings) {
  kernel.outcomes.emplace().fill({Verdict::Unknown, "it does not compile"});
  for (const Finding& finding : findings) {
    const std::optional<Property> property = property_of(finding.code->finding_class);
    if (property && finding.kernel == kernel.name && finding.severity != Severity::Note) {
      (*kernel.outcomes)[static_cast<size_t>(*property)] = {Verdict::Failed};
    }
  }
}

class VerifyCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "verify",
            .summary = "Prove kernels for every shape and schedule, or show a case that fails",
            .max_operands = -1,
            .flags = {{"--dump-smt", "DIR", "Write each solver query to DIR as SMT-LIB",
                       &smt_directory_}}};
  }

  int run(const Options& options, Console& console) override {
    if (!smt_directory_.empty()) make_directory(smt_directory_);
    const auto folders = folder_names(source_paths(options));
    const auto work = [&](LoadedFile& file, const Options& own, Progress& progress) {
      const auto device_code = load_device_code(file, own);
      VerifySettings settings{.device_code = device_code.get(), .smt_directory = smt_directory_};
      settings.progress = [&](std::string activity) { progress.set(std::move(activity)); };
      if (!smt_directory_.empty() && folders.size() > 1) {
        settings.smt_directory += "/" + folders.at(file.report.path);
        make_directory(settings.smt_directory);
      }
      for (const ir::Kernel* kernel : file.valid_kernels())
        verify_kernel(file, *kernel, own, settings);
      for (KernelReport& kernel : file.report.kernels) {
        if (!kernel.outcomes) judge_invalid(kernel, file.report.findings);
      }
    };
    return report_on_files(options, console, work);
  }

 private:
  std::string smt_directory_;
};

}  // namespace

std::unique_ptr<Command> make_verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace croq::driver
