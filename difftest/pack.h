#pragma once

#include <span>
#include <string>
#include <vector>

#include "difftest/job.h"

/// A pack is a folder: `pack.json` lists the units, each a compressed file named after its hash.
/// The list is written last, so an interrupted write leaves the previous pack as it was.
namespace croq::difftest {

constexpr int kPackVersion = 1;
constexpr size_t kMaxUnitBytes = size_t{4} << 30;

/// Part `index` of `count`, counting from 1.
struct Shard {
  int64_t index = 1;
  int64_t count = 1;

  bool holds(size_t nth) const { return static_cast<int64_t>(nth) % count == index - 1; }
};

/// From "I/N"; the empty text is the whole. Throws `UsageError`.
Shard parse_shard(std::string_view text);

/// Throws `UsageError` unless the folder is absent, empty or a pack.
void check_pack_folder(const std::string& folder);

/// Replaces the pack, and returns its size in bytes.
size_t write_pack(const std::string& folder, std::span<const Unit> units);

/// Throws `UsageError` if the pack is missing, damaged or of another version.
std::vector<Unit> read_pack(const std::string& folder, Shard shard = {});

/// How one unit fared, in short.
struct Measurement {
  std::string tag;
  /// Of the first case that did not agree, if any.
  Ending ending = Ending::NotRun;
  std::string detail;
  /// Of the last timed case; 0 if there is none.
  double milliseconds = 0;
  std::string device;
};

std::string_view name_of(Ending ending);

/// Where `croq-gpu` writes the measurements of a pack whose units have tags.
std::string default_results_path(const std::string& folder);
void write_results(const std::string& path, std::span<const Measurement> measurements);
/// `path` is a results file, or a pack that holds one. Throws `UsageError`.
std::vector<Measurement> read_results(const std::string& path);

}  // namespace croq::difftest
