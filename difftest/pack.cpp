#include "difftest/pack.h"

#include <fmt/core.h>
#include <zlib.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "difftest/compare.h"
#include "difftest/encoding.h"
#include "support/error.h"
#include "support/system/files.h"
#include "support/text.h"

namespace croq::difftest {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::string_view kListName = "pack.json";
constexpr std::string_view kResultsName = "results.json";
constexpr std::string_view kUnitSuffix = ".unit";
constexpr std::string_view kPackFormat = "croq-pack";
constexpr std::string_view kResultsFormat = "croq-results";
constexpr size_t kMaxListBytes = size_t{256} << 20;

std::string hash_text(std::string_view bytes) { return fmt::format("{:016x}", hash_bytes(bytes)); }

std::string path_in(const std::string& folder, std::string_view name) {
  return fs::path(folder) / name;
}

std::string dump(const Json& json) {
  return json.dump(1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

std::string deflate_bytes(std::string_view bytes) {
  uLongf size = ::compressBound(bytes.size());
  std::string packed(size, '\0');
  if (::compress(reinterpret_cast<Bytef*>(packed.data()), &size,
                 reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != Z_OK) {
    throw std::bad_alloc();
  }
  packed.resize(size);
  return packed;
}

std::string inflate_bytes(std::string_view packed, size_t expected_size) {
  if (expected_size > kMaxUnitBytes) throw UsageError("a unit is over the size limit");
  constexpr size_t kBestDeflateRatio = 1032;
  if (expected_size / kBestDeflateRatio > packed.size()) throw UsageError("a unit's size is wrong");
  std::string bytes(expected_size, '\0');
  uLongf size = expected_size;
  if (::uncompress(reinterpret_cast<Bytef*>(bytes.data()), &size,
                   reinterpret_cast<const Bytef*>(packed.data()), packed.size()) != Z_OK ||
      size != expected_size) {
    throw UsageError("a unit cannot be decompressed");
  }
  return bytes;
}

/// A unit, or what an interrupted write of one has left.
bool is_unit(std::string_view name) {
  constexpr size_t kHashDigits = 16;
  return name.find_first_not_of("0123456789abcdef") == kHashDigits &&
         name.substr(kHashDigits).starts_with(kUnitSuffix);
}

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) throw UsageError(fmt::format("cannot read '{}': {}", folder, error.message()));
  return names;
}

/// A versioned file whose `entries` are covered by a checksum.
void write_list(const std::string& path, std::string_view format, const Json& entries) {
  write_file(path, dump({{"format", format},
                         {"version", kPackVersion},
                         {"croq", CROQ_VERSION},
                         {"entries", entries},
                         {"checksum", hash_text(dump(entries))}}));
}

Json read_list(const std::string& path, std::string_view format) {
  const auto shallow = [](int depth, Json::parse_event_t, const Json&) {
    return depth <= kMaxNesting;
  };
  const Json list =
      Json::parse(read_file(path, kMaxListBytes), shallow, /*allow_exceptions=*/false);
  const auto has = [&](const char* key, const Json& value) {
    return list.is_object() && list.contains(key) && list[key] == value;
  };
  if (!has("format", format)) {
    throw UsageError(fmt::format("'{}' is damaged, or is no {} file", path, format));
  }
  if (!has("version", kPackVersion)) {
    throw UsageError(fmt::format("'{}' is not of format version {}; use the Croq that wrote it",
                                 path, kPackVersion));
  }
  if (!list.contains("entries") || !has("checksum", hash_text(dump(list["entries"])))) {
    throw UsageError(fmt::format("'{}' is damaged: its checksum is wrong", path));
  }
  return list["entries"];
}

Unit read_unit(const std::string& folder, const Json& entry) {
  const std::string hash = entry.at("hash");
  const std::string path = path_in(folder, hash + std::string(kUnitSuffix));
  const std::string packed = read_file(path, kMaxUnitBytes);
  if (hash_text(packed) != hash) throw UsageError(fmt::format("'{}' has been changed", path));
  return decode_unit(inflate_bytes(packed, entry.at("bytes")));
}

Ending ending_named(const std::string& name) {
  for (int value = 0; value <= static_cast<int>(Ending::NoDevice); ++value) {
    if (name_of(static_cast<Ending>(value)) == name) return static_cast<Ending>(value);
  }
  throw UsageError(fmt::format("the result '{}' is unknown", name));
}

}  // namespace

Shard parse_shard(std::string_view text) {
  if (text.empty()) return {};
  const std::vector<std::string_view> parts = split(text, '/');
  Shard shard{0, 0};
  if (parts.size() == 2) {
    shard = {parse_integer(parts[0]).value_or(0), parse_integer(parts[1]).value_or(0)};
  }
  if (shard.index < 1 || shard.index > shard.count) {
    throw UsageError(fmt::format("--shard needs I/N with I from 1 to N, not '{}'", text));
  }
  return shard;
}

void check_pack_folder(const std::string& folder) {
  std::error_code ignored;
  if (!fs::exists(folder, ignored) || fs::exists(path_in(folder, kListName), ignored)) return;
  for (const std::string& name : names_in(folder)) {
    if (is_unit(name)) continue;
    throw UsageError(fmt::format("'{}' holds other files, such as '{}'; give --pack a new folder",
                                 folder, name));
  }
}

size_t write_pack(const std::string& folder, std::span<const Unit> units) {
  check_pack_folder(folder);
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw UsageError(fmt::format("cannot create '{}': {}", folder, error.message()));

  Json entries = Json::array();
  std::set<std::string> current;
  size_t total = 0;
  for (const Unit& unit : units) {
    const std::string bytes = encode(unit);
    if (bytes.size() > kMaxUnitBytes) {
      throw UsageError(fmt::format("the tensors of '{}' are too large for a pack", unit.path));
    }
    const std::string packed = deflate_bytes(bytes);
    const std::string hash = hash_text(packed);
    write_file(path_in(folder, *current.insert(hash + std::string(kUnitSuffix)).first), packed);
    entries.push_back({{"path", printable(unit.path)}, {"hash", hash}, {"bytes", bytes.size()}});
    total += packed.size();
  }
  write_list(path_in(folder, kListName), kPackFormat, entries);
  for (const std::string& name : names_in(folder)) {
    if (is_unit(name) && !current.contains(name)) {
      fs::remove(path_in(folder, name), error);
    }
  }
  return total;
}

std::vector<Unit> read_pack(const std::string& folder, Shard shard) {
  const std::string path = path_in(folder, kListName);
  std::error_code ignored;
  if (!fs::exists(path, ignored)) {
    throw UsageError(fmt::format("'{}' is not a pack: it has no {}; `croq diff --pack` writes one",
                                 folder, kListName));
  }
  const Json entries = read_list(path, kPackFormat);
  std::vector<Unit> units;
  try {
    for (size_t nth = 0; nth < entries.size(); ++nth) {
      if (shard.holds(nth)) units.push_back(read_unit(folder, entries.at(nth)));
    }
  } catch (const std::exception& error) {
    throw UsageError(fmt::format("the pack '{}' is damaged: {}", folder, error.what()));
  }
  return units;
}

std::string_view name_of(Ending ending) {
  switch (ending) {
    case Ending::NotRun: return "not-run";
    case Ending::Agrees: return "agrees";
    case Ending::Differs: return "differs";
    case Ending::Varies: return "varies";
    case Ending::StrayWrite: return "stray-write";
    case Ending::Hung: return "hung";
    case Ending::Failed: return "failed";
    case Ending::Inconclusive: return "inconclusive";
    case Ending::NotCompiled: return "not-compiled";
    case Ending::WrongSignature: return "wrong-signature";
    case Ending::NoDevice: return "no-device";
  }
  return {};
}

std::string default_results_path(const std::string& folder) {
  return path_in(folder, kResultsName);
}

void write_results(const std::string& path, std::span<const Measurement> measurements) {
  Json entries = Json::array();
  for (const Measurement& measurement : measurements) {
    entries.push_back({{"tag", measurement.tag},
                       {"result", name_of(measurement.ending)},
                       {"detail", printable(measurement.detail)},
                       {"milliseconds", measurement.milliseconds},
                       {"device", printable(measurement.device)}});
  }
  write_list(path, kResultsFormat, entries);
}

std::vector<Measurement> read_results(const std::string& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return read_results(default_results_path(path));
  std::vector<Measurement> measurements;
  try {
    for (const Json& entry : read_list(path, kResultsFormat)) {
      measurements.push_back({entry.at("tag"), ending_named(entry.at("result")), entry.at("detail"),
                              entry.at("milliseconds"), entry.at("device")});
    }
  } catch (const Json::exception& error) {
    throw UsageError(fmt::format("'{}' is damaged: {}", path, error.what()));
  }
  return measurements;
}

}  // namespace croq::difftest
