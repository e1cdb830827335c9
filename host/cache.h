#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/system/files.h"

namespace croq::host {

/// When the cache is larger, what has gone unused for longest is removed.
constexpr uint64_t kMaxCacheBytes = uint64_t{1} << 30;

/// The 128-bit XXH3 hash, in hexadecimal. It is the same in every build and on every machine.
std::string digest_of(std::string_view bytes);
/// Changes whenever a file's size or time does.
std::string stamp_of(const std::string& path);

/// Results of compilation, each valid while its key and the files that it read stay the same.
/// Several processes may share one, and a damaged entry is a miss.
class Cache {
 public:
  /// How to tell whether a file has changed.
  enum class Check { Content, Stamp };

  /// In `$CROQ_CACHE_DIR`, `$XDG_CACHE_HOME/croq` or `~/.cache/croq`. If that cannot be written,
  /// it lasts only as long as this object.
  Cache();
  explicit Cache(const std::string& directory, uint64_t max_bytes = kMaxCacheBytes);

  std::optional<std::string> find(std::string_view key) const;
  /// The result lasts only while nothing is at the `absent` paths. Does nothing if there is no
  /// room.
  void store(std::string_view key, std::string_view result, const std::vector<std::string>& inputs,
             Check check, const std::vector<std::string>& absent = {}) const;

  /// For a result that other programs must read as a file. Marks it as used.
  std::string path_of(std::string_view name) const;

 private:
  void trim() const;

  std::string directory_;
  uint64_t max_bytes_;
  std::unique_ptr<TemporaryDirectory> fallback_;
};

}  // namespace croq::host
