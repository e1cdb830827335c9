#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <set>

#include "api/verify.h"
#include "driver/batch.h"
#include "driver/command.h"
#include "support/system/files.h"

namespace croq::driver {
namespace {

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

class VerifyCommand : public Command {
 public:
  Usage usage() override {
    return {
        .name = "verify",
        .summary = "Prove kernels for every shape and schedule, or show a case that fails",
        .max_operands = -1,
        .flags = {
            {"--against", "FILE.co[:KERNEL]",
             "A simpler kernel with the same parameters, whose values it must have", &against_},
            {"--dump-smt", "DIR", "Write each solver query to DIR as SMT-LIB", &smt_directory_}}};
  }

  int run(const Options& options, Console& console) override {
    if (!smt_directory_.empty()) make_directory(smt_directory_);
    const auto folders = folder_names(source_paths(options.operands));
    const auto work = [&](api::LoadedFile& file, const Options& own) {
      api::VerifyOptions how{.against = against_, .smt_directory = smt_directory_};
      if (!smt_directory_.empty() && folders.size() > 1) {
        how.smt_directory += "/" + folders.at(file.report.path);
        make_directory(how.smt_directory);
      }
      api::verify(file, own, how);
    };
    return report_on_files(with_headers(options), console, work);
  }

 private:
  std::string against_;
  std::string smt_directory_;
};

}  // namespace

std::unique_ptr<Command> make_verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace croq::driver
