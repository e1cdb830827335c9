#include "tune/inspect/native.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>

#include "codegen/runtime_files.h"
#include "ir/cpp_signature.h"
#include "support/text.h"

namespace croq::tune {
namespace {

constexpr std::string_view kDirective = "#line ";

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

/// The number in "... 168 registers", or 0.
int64_t number_before(std::string_view line, std::string_view words) {
  const size_t end = line.find(words);
  if (end == std::string_view::npos) return 0;
  const std::string_view head = trim(line.substr(0, end));
  return parse_integer(head.substr(head.find_last_not_of("0123456789") + 1)).value_or(0);
}

int64_t round_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

/// The runtime header that a line of the file `from` includes, or null.
const codegen::RuntimeFile* included_by(std::string_view line, std::string_view from) {
  constexpr std::string_view kInclude = "#include ";
  if (!line.starts_with(kInclude) || line.size() < kInclude.size() + 2) return nullptr;
  const std::string_view rest = line.substr(kInclude.size() + 1);
  std::filesystem::path path = rest.substr(0, rest.find_first_of(">\""));
  if (line[kInclude.size()] == '"') path = std::filesystem::path(from).parent_path() / path;
  const std::string name = path.lexically_normal();
  const auto files = codegen::runtime_files();
  const auto file = std::ranges::find(files, name, &codegen::RuntimeFile::path);
  return file != files.end() ? &*file : nullptr;
}

/// Includes stand under different conditions, so a header may be pasted twice and needs a guard.
void paste(const codegen::RuntimeFile& file, std::set<std::string_view>& pasted,
           std::string& text) {
  if (!pasted.insert(file.path).second) return;
  std::string guard = "PASTED_";
  for (const unsigned char c : file.path) guard += std::isalnum(c) != 0 ? std::toupper(c) : '_';
  text += fmt::format("#ifndef {0}\n#define {0}\n", guard);
  for (const std::string_view line : lines_of(file.text)) {
    if (const codegen::RuntimeFile* header = included_by(line, file.path)) {
      paste(*header, pasted, text);
    } else if (line != "#pragma once") {
      text.append(line).push_back('\n');
    }
  }
  text += fmt::format("#endif  // {}\n", guard);
}

}  // namespace

std::string with_runtime_headers(std::string_view source) {
  std::string text;
  for (const std::string_view line : lines_of(source)) {
    std::set<std::string_view> pasted;
    if (const codegen::RuntimeFile* header = included_by(line, "")) {
      paste(*header, pasted, text);
    } else {
      text.append(line).push_back('\n');
    }
  }
  return text;
}

std::map<uint32_t, std::vector<NativeLine>> map_lines(std::string_view source,
                                                      std::string_view path) {
  std::map<uint32_t, std::vector<NativeLine>> lines;
  int64_t number = 0;
  int64_t origin = 0;
  bool in_file = false;
  for (const std::string_view line : lines_of(source)) {
    if (!line.starts_with(kDirective)) {
      ++number;
      if (in_file && !trim(line).empty()) lines[origin].push_back({number, std::string(line)});
      continue;
    }
    const std::string_view rest = line.substr(kDirective.size());
    const size_t space = rest.find(' ');
    origin = parse_integer(rest.substr(0, space)).value_or(0);
    if (space != std::string_view::npos) in_file = rest.substr(space + 1) == ir::cpp_string(path);
  }
  return lines;
}

std::string without_line_directives(std::string_view source) {
  std::string text;
  for (const std::string_view line : lines_of(source)) {
    if (!line.starts_with(kDirective)) text.append(line).push_back('\n');
  }
  return text;
}

std::vector<Resources> parse_ptxas(std::string_view log) {
  constexpr std::string_view kEntry = "Compiling entry function '";
  std::vector<Resources> functions;
  for (const std::string_view line : lines_of(log)) {
    if (const size_t at = line.find(kEntry); at != std::string_view::npos) {
      const std::string_view rest = line.substr(at + kEntry.size());
      functions.push_back({std::string(rest.substr(0, rest.find('\'')))});
    }
    if (functions.empty()) continue;
    Resources& function = functions.back();
    function.registers +=
        line.find("Used ") != std::string_view::npos ? number_before(line, " registers") : 0;
    function.stack_bytes += number_before(line, " bytes stack frame");
    function.spill_store_bytes += number_before(line, " bytes spill stores");
    function.spill_load_bytes += number_before(line, " bytes spill loads");
    function.static_shared_bytes += number_before(line, " bytes smem");
  }
  return functions;
}

Occupancy occupancy_of(const ir::Target& target, int threads, int64_t registers,
                       int64_t shared_bytes) {
  const int64_t warps = round_up(std::max(threads, 1), ir::kWarpSize) / ir::kWarpSize;
  Occupancy result{.blocks = target.max_resident_blocks,
                   .max_warps = target.max_resident_warps,
                   .limit = "blocks"};
  const auto limit = [&](int64_t blocks, const char* name) {
    if (blocks >= result.blocks) return;
    result.blocks = blocks;
    result.limit = name;
  };
  limit(result.max_warps / warps, "threads");
  limit((target.shared_bytes + ir::kReservedSharedBytes) /
            round_up(shared_bytes + ir::kReservedSharedBytes, ir::kSharedGranule),
        "shared memory");
  if (registers > 0) {
    const int64_t per_warp =
        round_up(registers * ir::kWarpSize, ir::kRegisterGranule * ir::kWarpSize);
    limit(target.registers_per_block / ir::kSchedulers / per_warp * ir::kSchedulers / warps,
          "registers");
  }
  result.warps = result.blocks * warps;
  return result;
}

}  // namespace croq::tune
