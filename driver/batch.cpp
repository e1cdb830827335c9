#include "driver/batch.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <ostream>

#include "api/report.h"
#include "driver/held_report.h"
#include "driver/output.h"
#include "driver/progress_line.h"
#include "support/codes/fault.h"
#include "support/codes/language.h"
#include "support/error.h"
#include "support/system/parallel.h"
#include "support/text.h"

namespace croq::driver {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> sources_under(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  std::vector<fs::path> roots{fs::canonical(folder, error)};
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::follow_directory_symlink, error),
       end;
       !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    if (entry->is_symlink(ignored) && entry->is_directory(ignored)) {
      // A link may lead back up, or to a folder that is searched anyway.
      const fs::path target = fs::canonical(entry->path(), ignored);
      const auto overlaps = [&](const fs::path& other) {
        const auto [own, others] = std::ranges::mismatch(target, other);
        return own == target.end() || others == other.end();
      };
      if (std::ranges::any_of(roots, overlaps)) {
        entry.disable_recursion_pending();
      } else {
        roots.push_back(target);
      }
    }
    // Emacs marks a file that is being edited with a link of this name, which leads nowhere.
    if (entry->path().filename().string().starts_with(".#")) continue;
    if (entry->path().extension() == ".co" && !entry->is_directory(ignored)) {
      paths.push_back(entry->path().string());
    }
  }
  if (error) throw UsageError(fmt::format("cannot read '{}': {}", folder, error.message()));
  if (paths.empty()) throw UsageError(fmt::format("there is no .co file under '{}'", folder));
  std::sort(paths.begin(), paths.end());
  return paths;
}

struct FileResult {
  std::optional<FileReport> report;
  std::string printed;
  std::string refusal;
};

}  // namespace

std::vector<std::string> source_paths(const std::vector<std::string>& operands) {
  std::vector<std::string> paths;
  for (const std::string& operand : operands) {
    std::error_code ignored;
    if (fs::is_directory(operand, ignored)) {
      for (std::string& path : sources_under(operand)) paths.push_back(std::move(path));
    } else {
      paths.push_back(operand);
    }
  }
  return paths;
}

Options with_headers(Options options) {
  options.frontend.allows_header = true;
  return options;
}

int report_on_files(const Options& options, Console& console, const FileWork& work) {
  const std::vector<std::string> paths = source_paths(options.operands);
  std::vector<FileResult> results(paths.size());
  {
    ProgressLine progress(console);
    Options share = progress.attached_to(options);
    share.jobs = std::max(1, options.jobs / static_cast<int>(paths.size()));
    parallel_for(paths.size(), options.jobs, [&](size_t nth) {
      progress.set(fmt::format("{} ({} of {})", paths[nth], nth + 1, paths.size()));
      try {
        api::LoadedFile file = api::load_file(paths[nth], share);
        work(file, share);
        api::finish_report(file.report, share);
        results[nth] = {std::move(file.report), std::move(file.printed)};
      } catch (const Cancelled& error) {
        results[nth].report = report_of_failure(paths[nth], codes::kLimitReached, error.what());
      } catch (const UsageError& error) {
        results[nth].refusal = error.what();
      }
    });
  }
  std::vector<FileReport> reports;
  for (size_t nth = 0; nth < paths.size(); ++nth) {
    FileResult& result = results[nth];
    (options.format == Format::Text ? console.out : console.err) << result.printed;
    if (result.report) {
      reports.push_back(std::move(*result.report));
    } else {
      console.err << "croq: error: " << printable(result.refusal) << "\n";
      if (console.held != nullptr)
        console.held->files.push_back(
            report_of_failure(paths[nth], codes::kRefused, result.refusal));
    }
  }
  // Even with nothing to say, so that the file of `-o` does not go on showing an earlier pass.
  const int status = print_reports(reports, options, console);
  return reports.size() < paths.size() ? kUsage : status;
}

}  // namespace croq::driver
