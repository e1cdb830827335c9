#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace croq {

/// The bytes of a file. Throws `UsageError` if it cannot be read or is longer than `max_bytes`.
std::string read_file(const std::string& path, size_t max_bytes);

/// The text of a file as an editor holds it, or none to have it read from disk. It may be called
/// from several threads.
using FileProvider = std::function<std::optional<std::string>(const std::string& path)>;

/// Replaces the file with `bytes`, whole or not at all. Throws `UsageError` on failure.
void write_file(const std::string& path, std::string_view bytes, bool executable = false);

/// Creates a folder and those above it, unless they exist. Throws `UsageError` on failure.
void make_directory(const std::string& path);

class Janitor;

/// A fresh private directory, removed with its contents on destruction or when a signal ends us.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  ~TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
  std::unique_ptr<Janitor> janitor_;
};

}  // namespace croq
