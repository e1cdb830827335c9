#include "tune/inspect/inspection.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/text.h"

namespace croq::tune {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kJsonVersion = 1;
constexpr size_t kMaxSourceColumns = 60;
constexpr size_t kMaxRangesListed = 2;

/// "512", "64Ki", "1.5Mi"; nothing for 0.
std::string size_text(int64_t bytes) {
  if (bytes == 0) return "";
  auto value = static_cast<double>(bytes);
  for (const char* unit : {"", "Ki", "Mi"}) {
    if (value < 1024) return fmt::format("{:.4g}{}", value, unit);
    value /= 1024;
  }
  return fmt::format("{:.4g}Gi", value);
}

std::string count_text(int64_t count) { return count == 0 ? "" : std::to_string(count); }

std::vector<std::pair<int64_t, int64_t>> ranges_of(const std::vector<NativeLine>& lines) {
  std::vector<std::pair<int64_t, int64_t>> ranges;
  for (const NativeLine& line : lines) {
    if (ranges.empty() || ranges.back().second + 1 != line.number) {
      ranges.emplace_back(line.number, line.number);
    }
    ranges.back().second = line.number;
  }
  return ranges;
}

std::string ranges_text(const std::vector<NativeLine>& lines) {
  std::vector<std::string> parts;
  for (const auto& [first, last] : ranges_of(lines)) {
    if (parts.size() == kMaxRangesListed) return joined(parts, ",") + ",...";
    parts.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return joined(parts, ",");
}

double intensity_of(const Traffic& total) {
  const int64_t bytes = total.global_read + total.global_written;
  return bytes > 0 ? static_cast<double>(total.flops) / static_cast<double>(bytes) : 0;
}

std::string launch_text(const LaunchReport& launch) {
  const std::string blocks = launch.grid.size() > 1
                                 ? joined(launch.grid, " x ") + " blocks"
                                 : counted(launch.grid.empty() ? 1 : launch.grid[0], "block");
  std::string text =
      fmt::format("launch at line {}: {} of {}, {} bytes of shared memory", launch.line, blocks,
                  counted(launch.threads, "thread"), launch.shared_bytes);
  if (const auto& used = launch.resources) {
    text +=
        fmt::format(", {} registers, {} bytes spilled", used->registers, used->spill_store_bytes);
  }
  if (const auto& fit = launch.occupancy) {
    text += fmt::format("; occupancy {} of {} warps, limited by {}", fit->warps, fit->max_warps,
                        fit->limit);
  }
  return text + "\n";
}

std::string table_text(const Inspection& inspection, bool with_native) {
  constexpr std::string_view kRow = "{:>5} {:>8} {:>8} {:>8} {:>8} {:>9} {:>8} {:>8}  {:<22} {}\n";
  std::string text = "\n         global bytes      shared bytes       bank   excess barriers\n" +
                     fmt::format(kRow, "line", "read", "written", "read", "written", "conflicts",
                                 "sectors", "added", "native lines", "source");
  for (const LineReport& line : inspection.lines) {
    const Traffic& traffic = line.traffic;
    text +=
        fmt::format(kRow, line.line, size_text(traffic.global_read),
                    size_text(traffic.global_written), size_text(traffic.shared_read),
                    size_text(traffic.shared_written), count_text(traffic.bank_conflicts),
                    count_text(traffic.excess_sectors), count_text(line.barriers_added),
                    ranges_text(line.native), printable(line.text.substr(0, kMaxSourceColumns)));
    if (!with_native) continue;
    for (const NativeLine& native : line.native) {
      text += fmt::format("{:>11} | {}\n", native.number, printable(native.text));
    }
  }
  return text;
}

/// The line with the most of something, if any has some.
const LineReport* worst_line(const Inspection& inspection, int64_t Traffic::* cost) {
  const LineReport* worst = nullptr;
  for (const LineReport& line : inspection.lines) {
    if (line.traffic.*cost > (worst != nullptr ? worst->traffic.*cost : 0)) worst = &line;
  }
  return worst;
}

std::string worst_text(const Inspection& inspection) {
  std::string text;
  if (const LineReport* line = worst_line(inspection, &Traffic::bank_conflicts)) {
    text += fmt::format("most bank conflicts: line {}, {} in {}\n", line->line,
                        line->traffic.bank_conflicts,
                        counted(line->traffic.shared_requests, "request"));
  }
  if (const LineReport* line = worst_line(inspection, &Traffic::excess_sectors)) {
    text += fmt::format("least coalesced: line {}, {} of its {} are excess\n", line->line,
                        line->traffic.excess_sectors, counted(line->traffic.sectors, "sector"));
  }
  return text;
}

Json to_json(const Traffic& traffic) {
  return {{"global_bytes_read", traffic.global_read},
          {"global_bytes_written", traffic.global_written},
          {"shared_bytes_read", traffic.shared_read},
          {"shared_bytes_written", traffic.shared_written},
          {"shared_requests", traffic.shared_requests},
          {"bank_conflicts", traffic.bank_conflicts},
          {"global_requests", traffic.global_requests},
          {"sectors", traffic.sectors},
          {"excess_sectors", traffic.excess_sectors},
          {"flops", traffic.flops}};
}

Json to_json(const LaunchReport& launch) {
  Json json = {{"line", launch.line},
               {"grid", launch.grid},
               {"threads", launch.threads},
               {"shared_bytes", launch.shared_bytes}};
  if (const auto& used = launch.resources) {
    json["registers"] = used->registers;
    json["stack_bytes"] = used->stack_bytes;
    json["spill_store_bytes"] = used->spill_store_bytes;
    json["spill_load_bytes"] = used->spill_load_bytes;
  }
  if (const auto& fit = launch.occupancy) {
    json["occupancy"] = {{"blocks", fit->blocks},
                         {"warps", fit->warps},
                         {"max_warps", fit->max_warps},
                         {"limited_by", fit->limit}};
  }
  return json;
}

Json to_json(const LineReport& line, bool with_native) {
  Json json = {{"line", line.line}, {"source", line.text}};
  json.update(to_json(line.traffic));
  json["barriers_added"] = line.barriers_added;
  json["native_lines"] = ranges_of(line.native);
  if (!with_native) return json;
  for (const NativeLine& native : line.native) json["native"].push_back(native.text);
  return json;
}

}  // namespace

std::string render_text(const Inspection& inspection, Detail detail) {
  const std::string shape = describe_shape(inspection.scenario);
  const Traffic& total = inspection.total;
  std::string text = fmt::format("{} for {}{}\n", inspection.kernel, inspection.arch,
                                 shape.empty() ? "" : " at " + printable(shape));
  for (const LaunchReport& launch : inspection.launches) text += launch_text(launch);
  text += fmt::format("{} flops over {} global bytes: {:.3g} a byte\n", total.flops,
                      total.global_read + total.global_written, intensity_of(total));
  text += worst_text(inspection);
  for (const std::string& gap : inspection.gaps) text += printable(gap) + "\n";
  return detail == Detail::Brief ? text : text + table_text(inspection, detail == Detail::Full);
}

std::string render_json(const Inspection& inspection, Detail detail) {
  Json json = {{"version", kJsonVersion},
               {"path", inspection.path},
               {"kernel", inspection.kernel},
               {"arch", inspection.arch},
               {"shape", inspection.scenario.shape},
               {"total", to_json(inspection.total)},
               {"arithmetic_intensity", intensity_of(inspection.total)},
               {"gaps", inspection.gaps},
               {"launches", Json::array()},
               {"lines", Json::array()}};
  for (const LaunchReport& launch : inspection.launches)
    json["launches"].push_back(to_json(launch));
  for (const LineReport& line : inspection.lines) {
    const bool wasteful = line.traffic.bank_conflicts + line.traffic.excess_sectors > 0;
    if (detail == Detail::Brief && !wasteful) continue;
    json["lines"].push_back(to_json(line, detail == Detail::Full));
  }
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

}  // namespace croq::tune
