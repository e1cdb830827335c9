#pragma once

#include "codegen/print/function.h"

namespace croq::codegen {

/// The executing thread's place among the participants.
struct Members {
  Term rank;
  Term size = 1;
};

Members print_members(Function& function, const ir::Participants& participants);

/// What a barrier needs to know of its surroundings.
struct BarrierContext {
  bool in_role = false;
  /// Some enclosing role may hold part of a warp.
  bool splits_warps = false;
  /// The names of the flags for participants without a hardware barrier, and of the grid's
  /// counter.
  std::string flags;
  std::string grid_counter;
  /// The name of the named barriers, where they are in software.
  std::string gates;

  std::string gates_argument() const { return gates.empty() ? "" : gates + ", "; }
};

void print_barrier(Function& function, const ir::Participants& participants,
                   const BarrierContext& context);

}  // namespace croq::codegen
