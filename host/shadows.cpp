#include "host/shadows.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "support/error.h"
#include "support/system/files.h"

namespace croq::host {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxHeaderBytes = size_t{256} << 20;

/// The names after `#include` and `__has_include`. One from a comment does no harm.
void add_written_names(std::string_view text, std::set<std::string>& names) {
  constexpr std::string_view kWord = "include";
  for (size_t at = text.find(kWord); at != std::string_view::npos; at = text.find(kWord, at + 1)) {
    const size_t open = text.find_first_not_of(" \t(", at + kWord.size());
    if (open == std::string_view::npos || (text[open] != '"' && text[open] != '<')) continue;
    const size_t close = text.find_first_of("\">\n", open + 1);
    if (close != std::string_view::npos) names.emplace(text.substr(open + 1, close - open - 1));
  }
}

/// Whatever name a macro gave for it, its path ends in that name.
void add_endings(std::string_view path, std::set<std::string>& names) {
  for (size_t at = path.find('/'); at != std::string_view::npos; at = path.find('/', at + 1))
    names.emplace(path.substr(at + 1));
}

bool lies_in(const std::string& path, const std::string& folder) {
  const fs::path rest = fs::path(path).lexically_relative(folder);
  return path.starts_with(folder + "/") || (!rest.empty() && *rest.begin() != "..");
}

}  // namespace

std::vector<std::string> possible_shadows(std::string_view text,
                                          const std::vector<std::string>& folders,
                                          const std::vector<std::string>& inputs) {
  std::set<std::string> names;
  std::set<fs::path> searched(folders.begin(), folders.end());
  add_written_names(text, names);
  for (const std::string& input : inputs) {
    add_endings(input, names);
    if (std::ranges::none_of(folders, [&](auto& folder) { return lies_in(input, folder); }))
      continue;
    // A quoted name is first looked for beside the header that holds it.
    searched.insert(fs::path(input).parent_path());
    try {
      add_written_names(read_file(input, kMaxHeaderBytes), names);
    } catch (const UsageError&) {
      continue;
    }
  }
  // The first missing folder stands for every name under it.
  std::set<std::string> absent;
  for (const fs::path& folder : searched) {
    for (const std::string& name : names) {
      fs::path path = folder;
      for (const fs::path& part : fs::path(name)) {
        std::error_code ignored;
        path /= part;
        if (absent.contains(path)) break;
        if (fs::exists(path, ignored)) continue;
        absent.insert(path);
        break;
      }
    }
  }
  return {absent.begin(), absent.end()};
}

}  // namespace croq::host
