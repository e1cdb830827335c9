#pragma once

#include "codegen/print/function.h"

namespace croq::codegen::mpi {

/// An `mpi` level: its loops, outermost first, and what each rank runs.
struct Level {
  std::vector<const ir::For*> loops;
  const ir::Region* body = nullptr;
};

Level level_of(const ir::Kernel& kernel, const ir::For& outermost);

/// Prints host statements that, given a rank's indices in `indices`, add to `tiles[n]` a bound on
/// what it touches of `tensors[n]`.
void print_footprint(Function& function, const Level& level,
                     const std::vector<ir::BufferId>& tensors, const std::string& indices,
                     const std::string& tiles);

}  // namespace croq::codegen::mpi
