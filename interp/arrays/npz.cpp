// NumPy's `.npz`: a zip file that holds NAME.npy for each array. Debian's minizip misreads the
// 64-bit sizes that Python writes past 2 GiB, so the directory is read here.
#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "interp/arrays/archive.h"
#include "interp/npy.h"
#include "interp/run.h"
#include "support/error.h"

namespace croq::interp {
namespace {

constexpr std::string_view kEnding = ".npy";
constexpr size_t kChunkBytes = 1 << 20;

/// A part of a zip file: how it begins, and the size of its fixed fields.
struct Record {
  std::string_view signature;
  size_t bytes;
};
constexpr Record kMemberHeader{"PK\3\4", 30};
constexpr Record kDirectoryEntry{"PK\1\2", 46};
constexpr Record kEnd{"PK\5\6", 22};
constexpr Record kWideEnd{"PK\6\6", 56};
constexpr Record kWideEndLocator{"PK\6\7", 20};
constexpr uint64_t kWideFieldsTag = 1;

class Npz final : public Archive {
 public:
  explicit Npz(std::string path)
      : path_(std::move(path)),
        file_(path_, std::ios::binary | std::ios::ate),
        size_(file_.tellg()) {
    auto [at, count] = find_directory();
    for (; count > 0; --count) at = add_member(at);
  }

  std::vector<std::string> names() const override {
    std::vector<std::string> all;
    all.reserve(members_.size());
    for (const auto& [name, member] : members_) all.push_back(name);
    return all;
  }

  Tensor read(const std::string& name) override {
    const Member& member = members_.at(name);
    const std::string shown = path_ + ":" + name;
    if (member.is_encrypted || (member.method != 0 && member.method != Z_DEFLATED)) {
      throw UsageError(
          fmt::format("'{}' is {}; write it with `np.savez` or `np.savez_compressed`", shown,
                      member.is_encrypted ? "encrypted" : "compressed in an unknown way"));
    }
    if (std::max(member.bytes, member.stored_bytes) > kDefaultMemoryLimit)
      throw UsageError(fmt::format("'{}' is over the memory limit", shown));
    const std::string header = record_at(member.start, kMemberHeader);
    std::string bytes =
        bytes_at(member.start + header.size() + field(header, 26, 2) + field(header, 28, 2),
                 member.stored_bytes);
    if (member.method == Z_DEFLATED) bytes = inflated(std::move(bytes), member.bytes);
    if (bytes.size() != member.bytes ||
        crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != member.checksum)
      throw UsageError(fmt::format("'{}' is damaged", shown));
    return parse_npy(bytes, shown);
  }

 private:
  struct Member {
    bool is_encrypted = false;
    uint64_t method = 0;
    uint64_t checksum = 0;
    uint64_t stored_bytes = 0;
    uint64_t bytes = 0;
    uint64_t start = 0;
  };

  void require(bool holds) const {
    if (!holds) throw UsageError(fmt::format("'{}' is damaged", path_));
  }

  uint64_t field(std::string_view bytes, size_t at, size_t width) const {
    require(at + width <= bytes.size());
    uint64_t value = 0;
    bytes.copy(reinterpret_cast<char*>(&value), width, at);
    return value;
  }

  std::string bytes_at(uint64_t at, uint64_t count) {
    require(at <= size_ && count <= size_ - at);
    std::string bytes(count, '\0');
    require(file_.seekg(static_cast<int64_t>(at)).read(bytes.data(), std::ssize(bytes)).good());
    return bytes;
  }

  std::string record_at(uint64_t at, const Record& record) {
    std::string bytes = bytes_at(at, record.bytes);
    require(bytes.starts_with(record.signature));
    return bytes;
  }

  /// Where it starts, and how many entries it has.
  std::pair<uint64_t, uint64_t> find_directory() {
    // A comment may follow the end record.
    const uint64_t length =
        std::min<uint64_t>(size_, kWideEndLocator.bytes + kEnd.bytes + UINT16_MAX);
    const std::string tail = bytes_at(size_ - length, length);
    const size_t end =
        length < kEnd.bytes ? std::string::npos : tail.rfind(kEnd.signature, length - kEnd.bytes);
    if (end == std::string::npos)
      throw UsageError(fmt::format("'{}' is not a .npz file, or is cut short", path_));
    const size_t locator = end - kWideEndLocator.bytes;
    if (end < kWideEndLocator.bytes || !tail.substr(locator).starts_with(kWideEndLocator.signature))
      return {field(tail, end + 16, 4), field(tail, end + 10, 2)};
    const std::string wide = record_at(field(tail, locator + 8, 8), kWideEnd);
    return {field(wide, 48, 8), field(wide, 32, 8)};
  }

  /// Reads a directory entry, and returns where the next is.
  uint64_t add_member(uint64_t at) {
    const std::string entry = record_at(at, kDirectoryEntry);
    const std::string name = bytes_at(at + entry.size(), field(entry, 28, 2));
    const std::string extras = bytes_at(at + entry.size() + name.size(), field(entry, 30, 2));
    Member member{.is_encrypted = (field(entry, 8, 2) & 1) != 0,
                  .method = field(entry, 10, 2),
                  .checksum = field(entry, 16, 4),
                  .stored_bytes = field(entry, 20, 4),
                  .bytes = field(entry, 24, 4),
                  .start = field(entry, 42, 4)};
    for (size_t extra = 0; extra + 4 <= extras.size(); extra += 4 + field(extras, extra + 2, 2)) {
      if (field(extras, extra, 2) != kWideFieldsTag) continue;
      // It holds just the values that did not fit.
      size_t next = extra + 4;
      for (uint64_t* value : {&member.bytes, &member.stored_bytes, &member.start}) {
        if (*value != UINT32_MAX) continue;
        *value = field(extras, next, 8);
        next += 8;
      }
    }
    // As in NumPy, the last member of a name counts.
    if (name.ends_with(kEnding)) members_[name.substr(0, name.size() - kEnding.size())] = member;
    return at + entry.size() + name.size() + extras.size() + field(entry, 32, 2);
  }

  /// As much as is sound. The stated size may be false, so memory grows with what is really there.
  static std::string inflated(std::string packed, uint64_t stated_bytes) {
    z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data())};
    int status = inflateInit2(&stream, -MAX_WBITS);
    const std::unique_ptr<z_stream, int (*)(z_stream*)> ender(&stream, inflateEnd);
    std::string bytes;
    while (status == Z_OK && bytes.size() <= stated_bytes) {
      bytes.resize(stream.total_out + kChunkBytes);
      stream.avail_in = std::min<size_t>(packed.size() - stream.total_in, kChunkBytes);
      stream.next_out = reinterpret_cast<Bytef*>(bytes.data()) + stream.total_out;
      stream.avail_out = kChunkBytes;
      status = inflate(&stream, Z_NO_FLUSH);
      bytes.resize(stream.total_out);
    }
    return bytes;
  }

  std::string path_;
  std::ifstream file_;
  uint64_t size_;
  std::map<std::string, Member> members_;
};

}  // namespace

std::unique_ptr<Archive> open_npz(const std::string& path) { return std::make_unique<Npz>(path); }

}  // namespace croq::interp
