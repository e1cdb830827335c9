#pragma once

#include <string>
#include <vector>

#include "verifier/analysis.h"

namespace croq::verifier {

/// A tile that an input's values can put wholly outside its tensor, where it is clipped away.
struct StrayTile {
  Location location;
  ir::BufferId tensor;
  bool is_store = false;
  /// The input that gives its position.
  const ir::Parameter* table = nullptr;
  /// A `requires` condition that is proved to rule that out, or empty if none was found.
  std::string clause;
};

/// Only those for which the solver has a case. Throws `TooComplex`.
std::vector<StrayTile> find_stray_tiles(const Analysis& analysis);

}  // namespace croq::verifier
