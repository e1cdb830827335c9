// An entry is a list of fields, each its length in decimal, a newline and its bytes: the format's
// version, the key, the result, a path and a state for each input, and the digest of all those.

#include "host/cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

// Compiled in, so that `croq` has no further library to load.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <tuple>

#include "support/error.h"
#include "support/text.h"

namespace croq::host {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kVersion = "croq-cache 3";
/// The stamp of a path at which there is nothing.
constexpr std::string_view kAbsent = "s";
constexpr size_t kMaxFileBytes = size_t{256} << 20;
/// Only files with this prefix are ever removed, whatever else the folder holds.
constexpr std::string_view kPrefix = "cpp-";

std::string default_directory() {
  for (const auto& [variable, below] :
       {std::pair{"CROQ_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/croq"}, {"HOME", "/.cache/croq"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return std::string(value) + below;
  }
  return {};
}

std::optional<std::string> try_to_read(const std::string& path) {
  try {
    return read_file(path, kMaxFileBytes);
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

std::string state_of(const std::string& path, Cache::Check check) {
  if (check == Cache::Check::Stamp) return "s" + stamp_of(path);
  const std::optional<std::string> bytes = try_to_read(path);
  return bytes ? "c" + digest_of(*bytes) : "c";
}

void add_field(std::string& entry, std::string_view field) {
  entry += std::to_string(field.size()) + "\n";
  entry += field;
}

/// None if the entry is damaged.
std::vector<std::string_view> fields_of(std::string_view entry) {
  std::vector<std::string_view> fields;
  while (!entry.empty()) {
    const size_t newline = entry.find('\n');
    const std::optional<int64_t> size = parse_integer(entry.substr(0, newline));
    if (newline == std::string_view::npos || !size) return {};
    entry.remove_prefix(newline + 1);
    if (static_cast<uint64_t>(*size) > entry.size()) return {};
    fields.push_back(entry.substr(0, *size));
    entry.remove_prefix(*size);
  }
  return fields;
}

}  // namespace

std::string digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string stamp_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return {};
  return fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

Cache::Cache() : Cache(default_directory()) {}

Cache::Cache(const std::string& directory, uint64_t max_bytes) : max_bytes_(max_bytes) {
  std::error_code error;
  directory_ = fs::absolute(directory, error);
  if (fs::create_directories(directory_, error)) {
    fs::permissions(directory_, fs::perms::owner_all, error);
  }
  if (!fs::is_directory(directory_, error) || ::access(directory_.c_str(), W_OK | X_OK) != 0) {
    fallback_ = std::make_unique<TemporaryDirectory>();
    directory_ = fallback_->path();
  }
}

std::string Cache::path_of(std::string_view name) const {
  std::string path = fmt::format("{}/{}{}", directory_, kPrefix, name);
  ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return path;
}

std::optional<std::string> Cache::find(std::string_view key) const {
  const std::string entry = try_to_read(path_of(digest_of(key))).value_or("");
  const std::vector<std::string_view> fields = fields_of(entry);
  if (fields.size() < 4 || fields[0] != kVersion || fields[1] != key) return std::nullopt;
  const std::string_view last = fields[fields.size() - 2];
  if (fields.back() != digest_of({entry.data(), last.data() + last.size()})) return std::nullopt;
  for (size_t i = 3; i + 2 < fields.size(); i += 2) {
    const Check check = fields[i + 1].starts_with('s') ? Check::Stamp : Check::Content;
    if (state_of(std::string(fields[i]), check) != fields[i + 1]) return std::nullopt;
  }
  return std::string(fields[2]);
}

void Cache::store(std::string_view key, std::string_view result,
                  const std::vector<std::string>& inputs, Check check,
                  const std::vector<std::string>& absent) const {
  std::string entry;
  for (const std::string_view field : {kVersion, key, result}) add_field(entry, field);
  for (const std::string& input : inputs) {
    add_field(entry, input);
    add_field(entry, state_of(input, check));
  }
  for (const std::string& path : absent) {
    add_field(entry, path);
    add_field(entry, kAbsent);
  }
  add_field(entry, digest_of(entry));
  try {
    write_file(path_of(digest_of(key)), entry);
  } catch (const UsageError&) {
    return;
  }
  trim();
}

void Cache::trim() const {
  std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> files;
  uint64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator file(directory_, error), end; !error && file != end;
       file.increment(error)) {
    std::error_code vanished;
    const uint64_t bytes = file->file_size(vanished);
    if (vanished || !file->path().filename().string().starts_with(kPrefix)) continue;
    files.emplace_back(file->last_write_time(vanished), bytes, file->path());
    total += bytes;
  }
  std::ranges::sort(files);
  for (const auto& [time, bytes, path] : files) {
    if (total <= max_bytes_) return;
    fs::remove(path, error);
    total -= bytes;
  }
}

}  // namespace croq::host
