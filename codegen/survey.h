#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "codegen/plan/tile.h"

namespace croq::codegen {

struct LaunchPlan;

/// What was decided about one launch, for `croq inspect`.
struct LaunchSurvey {
  Location location;
  /// Its device function.
  std::string function;
  /// None if it depends on the arguments.
  std::optional<int64_t> shared_bytes;
  std::map<ir::BufferId, SharedLayout> layouts;
  /// The barriers that the author did not write and that were kept.
  std::vector<Location> added_barriers;
};

LaunchSurvey survey_launch(const ir::Kernel& kernel, ir::StmtId launch, const LaunchPlan& plan,
                           std::string function);

/// `Tile::physical` in bytes, for an element whose number in its buffer is known.
int64_t byte_offset(const SharedLayout& layout, int64_t element, int element_bytes);

}  // namespace croq::codegen
