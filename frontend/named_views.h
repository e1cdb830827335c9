#pragma once

#include <string>
#include <vector>

#include "ir/kernel.h"

namespace croq::frontend {

/// One view, or several of one shape among which `selector` picks by its number.
struct SelectedView {
  std::vector<ir::View> cases;
  ir::ExprId selector;
};

/// A name that the author gave to part of a buffer. The destination of a future `f` is "f.data".
struct NamedView {
  std::string name;
  /// It is in scope for the statements after the first of these places, up to and with the second.
  Location declared;
  Position last_use;
  SelectedView view;
};

/// All that a lowered kernel declares, whether or not a statement uses them. The tiles that
/// `=> shared` and `=> local` make are buffers, and not among them.
std::vector<NamedView> named_views(const ir::Kernel& kernel);

}  // namespace croq::frontend
