#include "difftest/encoding.h"

#include <nlohmann/json.hpp>

#include "difftest/consistency.h"
#include "support/error.h"

namespace croq {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataPoint, parameter, index, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataRange, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scenario, shape, scalars, ranges, data, blocks, seed)

}  // namespace croq

namespace croq::frontend {

static void to_json(nlohmann::json& json, const Options& options) {
  json = {{"defines", options.defines},
          {"overrides", options.overrides},
          {"include_directories", options.include_directories},
          {"kernel", options.kernel},
          {"arch", options.target->name},
          {"prepack", options.prepack},
          {"prepack_v2", options.prepack_v2}};
  if (!options.requirements.empty()) json["requires"] = options.requirements;
  if (!options.guarantees.empty()) json["ensures"] = options.guarantees;
  if (options.dialect) json["dialect"] = *options.dialect;
  if (options.max_local_bytes) json["max_local_bytes"] = *options.max_local_bytes;
}

static void from_json(const nlohmann::json& json, Options& options) {
  json.at("defines").get_to(options.defines);
  json.at("overrides").get_to(options.overrides);
  json.at("include_directories").get_to(options.include_directories);
  json.at("kernel").get_to(options.kernel);
  json.at("prepack").get_to(options.prepack);
  json.at("prepack_v2").get_to(options.prepack_v2);
  if (json.contains("requires")) json["requires"].get_to(options.requirements);
  if (json.contains("ensures")) json["ensures"].get_to(options.guarantees);
  if (json.contains("dialect")) options.dialect = json["dialect"].get<ir::Dialect>();
  if (json.contains("max_local_bytes")) {
    options.max_local_bytes = json["max_local_bytes"].get<int64_t>();
  }
  const std::string arch = json.at("arch");
  options.target = ir::find_target(arch);
  if (options.target == nullptr) throw UsageError("the architecture '" + arch + "' is unknown");
}

}  // namespace croq::frontend

namespace croq::difftest {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rule, relative, ulps, unordered, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Input, name, position, kind, type, shape, bits, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Output, name, parameter, type, shape, hashes, values, sampled,
                                   sample)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Case, scenario, inputs, outputs, timed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Library, compiled, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Peer, name, library, rule, outliers, outputs, are_filled)

void to_json(nlohmann::json& json, const CompiledKernel& compiled) {
  json = {{"kernel", compiled.kernel},   {"line", compiled.line},
          {"column", compiled.column},   {"native", compiled.native},
          {"library", compiled.library}, {"signature", compiled.signature},
          {"rule", compiled.rule},       {"cases", compiled.cases}};
  if (compiled.peer) json["peer"] = *compiled.peer;
}

void from_json(const nlohmann::json& json, CompiledKernel& compiled) {
  json.at("kernel").get_to(compiled.kernel);
  json.at("line").get_to(compiled.line);
  json.at("column").get_to(compiled.column);
  json.at("native").get_to(compiled.native);
  json.at("library").get_to(compiled.library);
  json.at("signature").get_to(compiled.signature);
  json.at("rule").get_to(compiled.rule);
  json.at("cases").get_to(compiled.cases);
  if (json.contains("peer")) compiled.peer = json["peer"].get<Peer>();
}

/// What packs call `Unit::compiled_kernels`.
constexpr const char* kKernelsKey = "subjects";

void to_json(nlohmann::json& json, const Unit& unit) {
  json = {{"path", unit.path},
          {"text", unit.text},
          {"language", unit.language},
          {"backend", unit.backend},
          {"fast_math", unit.fast_math},
          {"fast_numerics", unit.fast_numerics},
          {"tag", unit.tag},
          {"libraries", unit.libraries},
          {kKernelsKey, unit.compiled_kernels}};
}

void from_json(const nlohmann::json& json, Unit& unit) {
  json.at("path").get_to(unit.path);
  json.at("text").get_to(unit.text);
  json.at("language").get_to(unit.language);
  json.at("backend").get_to(unit.backend);
  json.at("fast_math").get_to(unit.fast_math);
  json.at("fast_numerics").get_to(unit.fast_numerics);
  json.at("tag").get_to(unit.tag);
  json.at("libraries").get_to(unit.libraries);
  json.at(kKernelsKey).get_to(unit.compiled_kernels);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Task, backend, arch, library_path, kernel, signature, rule, work,
                                   launches, timeout_seconds, follows, is_edited, peer_path, peer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseResult, ending, detail, identical, error, output, actual,
                                   milliseconds, device)

namespace {

std::string to_cbor(const nlohmann::json& json) {
  std::string bytes;
  nlohmann::json::to_cbor(json, bytes);
  return bytes;
}

/// Takes the head of a CBOR item off `bytes`, and gives its major type and its argument.
std::pair<int, uint64_t> take_head(std::string_view& bytes) {
  constexpr unsigned kOneByteFollows = 24;
  constexpr unsigned kEightBytesFollow = 27;
  if (bytes.empty()) throw UsageError("the data ends early");
  const auto first = static_cast<uint8_t>(bytes.front());
  const unsigned low = first & 31;
  if (low > kEightBytesFollow) throw UsageError("an item has no length");
  const size_t width = low < kOneByteFollows ? 0 : size_t{1} << (low - kOneByteFollows);
  uint64_t argument = width == 0 ? low : 0;
  for (const char byte : bytes.substr(1, width))
    argument = argument << 8 | static_cast<uint8_t>(byte);
  bytes.remove_prefix(std::min(1 + width, bytes.size()));
  return {first >> 5, argument};
}

/// The library's reader recurses without limit, so the nesting is checked before it runs.
void skip_item(std::string_view& bytes, int depth) {
  enum Major : uint8_t { Bytes = 2, Text, Array, Map, Tag };
  if (depth > kMaxNesting) throw UsageError("the data is nested too deeply");
  const auto [major, argument] = take_head(bytes);
  if (major < Bytes || major > Tag) return;
  if (major == Tag || argument > bytes.size()) throw UsageError("an item is malformed");
  if (major <= Text) return bytes.remove_prefix(argument);
  for (uint64_t left = major == Map ? 2 * argument : argument; left > 0; --left)
    skip_item(bytes, depth + 1);
}

template <typename Value>
Value from_cbor(std::string_view bytes) {
  std::string_view rest = bytes;
  skip_item(rest, 0);
  try {
    return nlohmann::json::from_cbor(bytes).get<Value>();
  } catch (const nlohmann::json::exception& error) {
    throw UsageError(error.what());
  }
}

}  // namespace

std::string encode(const Unit& unit) { return to_cbor(unit); }
std::string encode(const Task& task) { return to_cbor(task); }
std::string encode(const CaseResult& result) { return to_cbor(result); }

Unit decode_unit(std::string_view bytes) {
  auto unit = from_cbor<Unit>(bytes);
  check_consistency(unit);
  return unit;
}

Task decode_task(std::string_view bytes) { return from_cbor<Task>(bytes); }
CaseResult decode_result(std::string_view bytes) { return from_cbor<CaseResult>(bytes); }

}  // namespace croq::difftest
