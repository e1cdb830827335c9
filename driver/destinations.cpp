#include "driver/destinations.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "api/load.h"
#include "driver/array_flags.h"
#include "driver/batch.h"
#include "interp/arrays/array_files.h"
#include "support/error.h"
#include "support/overloaded.h"
#include "support/system/overwrite.h"
#include "support/text.h"

namespace croq::driver {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 6> kOnlyRead = {"-x",       "--against", "--expect",
                                                       "--native", "--record",  "--results"};

struct PathOption {
  std::string name;
  std::string path;
  bool is_folder = false;
};

struct Paths {
  std::vector<std::string> inputs;
  std::vector<PathOption> destinations;
};

std::vector<std::string> values_of(const Flag& flag) {
  using Values = std::vector<std::string>;
  return std::visit(
      Overloaded{[](bool*) { return Values(); }, [](std::string* value) { return Values{*value}; },
                 [](Values* values) { return *values; }},
      flag.target);
}

/// A folder stands for the files in it.
void add_input(Paths& paths, const std::string& path) {
  paths.inputs.push_back(path);
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    paths.inputs.push_back(entry->path());
  }
}

Paths paths_of(const std::vector<Flag>& flags) {
  Paths paths;
  for (const Flag& flag : flags) {
    const std::string name(split(flag.names, ',').front());
    const auto takes = [&](const char* kind) {
      return flag.value_name.find(kind) != std::string::npos;
    };
    if (name == "-I" || !(takes("FILE") || takes("DIR") || takes("PATH"))) continue;
    for (std::string path : values_of(flag)) {
      if (flag.value_name.starts_with("NAME=") && !is_bare_archive(path))
        path = interp::path_of_source(path.substr(path.find('=') + 1));
      if (const size_t kernel = path.rfind(".co:");
          name == "--against" && kernel != std::string::npos)
        path.resize(kernel + std::string_view(".co").size());
      if (std::ranges::count(kOnlyRead, name) > 0) {
        add_input(paths, path);
      } else if (!path.empty() && !(name == "-o" && path == "-")) {
        paths.destinations.push_back({name, path, !takes("FILE")});
      }
    }
  }
  return paths;
}

/// The files that the operands and `--arg` stand for.
void add_operands(Paths& paths, const Options& options) {
  for (const std::string& path : interp::paths_of(options.inputs.files))
    paths.inputs.push_back(path);
  for (const std::string& path : source_paths(options.operands)) paths.inputs.push_back(path);
  for (const std::string& path : std::vector(paths.inputs)) {
    if (interp::is_array_source(path)) continue;
    for (std::string& header : api::reachable_headers(path, options))
      paths.inputs.push_back(std::move(header));
  }
  if (std::ranges::count(paths.destinations, "--tree", &PathOption::name) > 0) return;
  for (const std::string& operand : options.operands)
    paths.inputs.push_back(tree_path("", operand));
}

bool is_file(const PathOption& option) {
  std::error_code ignored;
  return fs::is_regular_file(option.path, ignored);
}

fs::path resolved(const std::string& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

void refuse_repeats(const std::vector<PathOption>& destinations) {
  for (auto first = destinations.begin(); first != destinations.end(); ++first) {
    std::error_code ignored;
    if (first->is_folder || fs::is_other(first->path, ignored)) continue;
    for (auto second = first + 1; second != destinations.end(); ++second) {
      if (resolved(first->path) != resolved(second->path)) continue;
      throw UsageError(fmt::format("{} and {} both name '{}'; give each a file of its own",
                                   first->name, second->name, first->path));
    }
  }
}

void refuse_unwritable(const std::vector<PathOption>& destinations) {
  // The command makes such a folder, and with it perhaps those of the files.
  if (std::ranges::any_of(destinations, &PathOption::is_folder)) return;
  for (const PathOption& option : destinations) {
    std::error_code ignored;
    if (fs::is_directory(option.path, ignored))
      throw UsageError(fmt::format("cannot write '{}': it is a folder", option.path));
    const fs::path folder = fs::path(option.path).parent_path();
    if (option.name == "--tree" || folder.empty() || fs::is_directory(folder, ignored)) continue;
    throw UsageError(
        fmt::format("cannot write '{}': there is no folder '{}'", option.path, folder.string()));
  }
}

}  // namespace

std::string tree_path(const std::string& given, const std::string& source_path) {
  return given.empty() ? fs::path(source_path).stem().string() + ".tune.db" : given;
}

void check_destinations(const std::vector<Flag>& flags, const Options& options) {
  Paths paths = paths_of(flags);
  if (std::ranges::any_of(paths.destinations, is_file)) add_operands(paths, options);
  for (const PathOption& option : paths.destinations)
    refuse_to_overwrite(option.name, option.path, paths.inputs);
  refuse_repeats(paths.destinations);
  refuse_unwritable(paths.destinations);
}

}  // namespace croq::driver
