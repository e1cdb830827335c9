#include "support/system/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "support/error.h"
#include "support/system/descriptor.h"
#include "support/system/process.h"

namespace croq {
namespace {

[[noreturn]] void fail(std::string_view action, const std::string& path, int error) {
  throw UsageError(fmt::format("cannot {} '{}': {}", action, path, std::strerror(error)));
}

bool write_all(const Descriptor& file, std::string_view bytes) {
  if (file.number() < 0) return false;
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.number(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

}  // namespace

std::string read_file(const std::string& path, size_t max_bytes) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.number() < 0) fail("read", path, errno);
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (const ssize_t count = ::read(file.number(), chunk.data(), chunk.size())) {
    if (count < 0 && errno != EINTR) fail("read", path, errno);
    if (count > 0) bytes.append(chunk.data(), count);
    if (bytes.size() > max_bytes) {
      throw UsageError(fmt::format("'{}' is over the limit of {} bytes", path, max_bytes));
    }
  }
  return bytes;
}

void write_file(const std::string& path, std::string_view bytes, bool executable) {
  // A device, a pipe or a name for an open file is written in place: renaming would replace it.
  const bool is_open = path.starts_with("/dev/std") || path.starts_with("/dev/fd/");
  struct stat status{};
  if (is_open || (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))) {
    const Descriptor device(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!write_all(device, bytes)) fail("write", path, errno);
    return;
  }
  const std::string draft = fmt::format("{}.{}.partial", path, ::gettid());
  const Descriptor file(
      ::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, executable ? 0777 : 0666));
  if (!write_all(file, bytes) || ::rename(draft.c_str(), path.c_str()) != 0) {
    const int error = errno;
    ::unlink(draft.c_str());
    fail("write", path, error);
  }
}

void make_directory(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw UsageError(fmt::format("cannot create '{}': {}", path, error.message()));
}

TemporaryDirectory::TemporaryDirectory() {
  const char* root = std::getenv("TMPDIR");
  path_ = fmt::format("{}/croq-XXXXXX", root != nullptr && *root != '\0' ? root : "/tmp");
  if (::mkdtemp(path_.data()) == nullptr) fail("create", path_, errno);
  janitor_ = std::make_unique<Janitor>(path_);
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace croq
