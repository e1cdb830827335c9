#include "interp/arrays/array_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "interp/arrays/archive.h"
#include "interp/npy.h"
#include "ir/query.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::interp {
namespace {

constexpr std::array<std::string_view, 2> kArchiveEndings = {".npz", ".safetensors"};
constexpr std::string_view kOfferKey = ":*";
constexpr size_t kMaxNamesListed = 8;

bool has_archive_ending(std::string_view path) {
  return std::ranges::any_of(kArchiveEndings,
                             [&](std::string_view ending) { return path.ends_with(ending); });
}

std::unique_ptr<Archive> open_archive(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error) || !std::ifstream(path)) {
    throw UsageError(fmt::format("cannot read '{}': {}", path,
                                 error ? error.message() : "it is not a file that can be opened"));
  }
  return path.ends_with(".npz") ? open_npz(path) : open_safetensors(path);
}

std::string listed(std::vector<std::string> names) {
  if (names.size() > kMaxNamesListed) {
    names[kMaxNamesListed] = fmt::format("and {} more", names.size() - kMaxNamesListed);
    names.resize(kMaxNamesListed + 1);
  }
  return names.empty() ? "none" : printable(joined(names));
}

}  // namespace

std::string path_of_source(const std::string& source) {
  for (size_t colon = source.find(':'); colon != std::string::npos;
       colon = source.find(':', colon + 1)) {
    if (has_archive_ending(source.substr(0, colon))) return source.substr(0, colon);
  }
  return source;
}

bool is_array_source(const std::string& text) {
  return text.ends_with(".npy") || has_archive_ending(path_of_source(text));
}

bool is_whole_archive(const std::string& text) {
  return has_archive_ending(text) && path_of_source(text) == text;
}

std::vector<std::string> paths_of(const ArraySources& sources) {
  std::vector<std::string> paths;
  for (const auto& [name, source] : sources) {
    std::string path = path_of_source(source);
    if (std::ranges::count(paths, path) == 0) paths.push_back(std::move(path));
  }
  return paths;
}

Tensor read_array(const std::string& source, const std::string& name) {
  const std::string path = path_of_source(source);
  if (!has_archive_ending(path)) return read_npy(path);
  const std::unique_ptr<Archive> archive = open_archive(path);
  const std::vector<std::string> names = archive->names();
  const bool has_key = path != source;
  const std::string key = has_key && !is_offer(source) ? source.substr(path.size() + 1) : name;
  if (std::ranges::count(names, key) > 0) return archive->read(key);
  if (!has_key && names.size() == 1) return archive->read(names.front());
  throw UsageError(fmt::format(
      "'{}' has no array `{}`; it has {}{}", path, key, listed(names),
      has_key || names.empty() ? "" : fmt::format(". Choose one with {}={}:KEY", name, path)));
}

void offer_archive(const std::string& path, ArraySources& sources) {
  const std::vector<std::string> names = open_archive(path)->names();
  if (names.empty()) throw UsageError(fmt::format("'{}' holds no arrays", path));
  const std::string offer = path + std::string(kOfferKey);
  for (const std::string& name : names) {
    const std::string& source = sources.try_emplace(name, offer).first->second;
    if (source == offer || !is_offer(source)) continue;
    throw UsageError(fmt::format("'{0}' and '{1}' both hold `{2}`; choose one with {2}={1}",
                                 path_of_source(source), path, printable(name)));
  }
}

bool is_offer(const std::string& source) {
  return source == path_of_source(source) + std::string(kOfferKey);
}

std::vector<std::string> option_values(const ArraySources& sources) {
  std::vector<std::string> values;
  for (const auto& [name, source] : sources) {
    std::string value = is_offer(source) ? path_of_source(source) : name + "=" + source;
    if (std::ranges::count(values, value) == 0) values.push_back(std::move(value));
  }
  return values;
}

ArraySources accept_offers(const ArraySources& sources, const std::vector<std::string>& names,
                           const std::string& what) {
  ArraySources accepted;
  std::map<std::string, std::vector<std::string>> declined;
  for (const auto& [name, source] : sources) {
    if (!is_offer(source)) {
      accepted[name] = source;
    } else if (std::ranges::count(names, name) > 0) {
      accepted[name] = path_of_source(source) + ":" + name;
    } else {
      declined[path_of_source(source)].push_back(name);
    }
  }
  for (const auto& [path, arrays] : declined) {
    if (std::ranges::count(paths_of(accepted), path) > 0) continue;
    const auto is_wanted = [&](const std::string& name) {
      return std::ranges::count(names, name) > 0;
    };
    // Its arrays may all have been given other sources.
    if (std::ranges::any_of(open_archive(path)->names(), is_wanted)) continue;
    throw UsageError(
        fmt::format("no array of '{0}' is named after {1} ({2}); it has {3}. Choose one with "
                    "NAME={0}:KEY",
                    path, what, listed(names), listed(arrays)));
  }
  return accepted;
}

ArraySources sources_for(const ir::Kernel& kernel, const ArraySources& sources,
                         const Scenario& given) {
  std::vector<std::string> names;
  for (const ir::Parameter& parameter : kernel.parameters) {
    if (parameter.kind != ir::ParameterKind::Stream) names.push_back(parameter.name);
  }
  ArraySources accepted =
      accept_offers(sources, names, fmt::format("a parameter of `{}`", kernel.name));

  const auto stray = std::ranges::find_if(sources, [&](const auto& source) {
    const auto is_it = [&](ir::VariableId id) { return kernel[id].name == source.first; };
    return !accepted.contains(source.first) && source.first != "result" &&
           std::ranges::none_of(kernel.dimensions, is_it);
  });
  if (stray == sources.end()) return accepted;
  const std::vector<bool> written = ir::written_buffers(kernel);
  for (const ir::Parameter& parameter : kernel.parameters) {
    const std::string& name = parameter.name;
    if (parameter.kind == ir::ParameterKind::Stream || accepted.contains(name) ||
        given.scalars.contains(name) || given.ranges.contains(name) ||
        (parameter.buffer && written[parameter.buffer.index()])) {
      continue;
    }
    throw UsageError(fmt::format(
        "'{0}' holds `{1}`, which `{2}` does not take, and nothing gives `{3}`; add --arg "
        "{3}={0}:KEY, or name each array that is meant",
        path_of_source(stray->second), printable(stray->first), kernel.name, name));
  }
  return accepted;
}

}  // namespace croq::interp
