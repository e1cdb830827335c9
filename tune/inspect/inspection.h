#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tune/inspect/native.h"
#include "tune/inspect/traffic.h"

namespace croq::tune {

struct LineReport {
  uint32_t line = 0;
  std::string text;
  Traffic traffic;
  /// Barriers that the author did not write and that the generated code keeps.
  int barriers_added = 0;
  std::vector<NativeLine> native;
};

struct LaunchReport {
  uint32_t line = 0;
  std::vector<int64_t> grid;
  int threads = 0;
  int64_t shared_bytes = 0;
  std::optional<Resources> resources;
  std::optional<Occupancy> occupancy;
};

/// A kernel at both levels: what each of its lines costs and became.
struct Inspection {
  std::string path;
  std::string kernel;
  std::string arch;
  Scenario scenario;
  std::vector<LineReport> lines;
  std::vector<LaunchReport> launches;
  Traffic total;
  /// What could not be found out, and why.
  std::vector<std::string> gaps;
};

enum class Detail : uint8_t {
  /// The totals, and the worst lines.
  Brief,
  Table,
  /// Also the text of the native lines.
  Full,
};

std::string render_text(const Inspection& inspection, Detail detail);
std::string render_json(const Inspection& inspection, Detail detail);

}  // namespace croq::tune
