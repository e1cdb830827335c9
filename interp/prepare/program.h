#pragma once

#include <cstdint>
#include <vector>

#include "ir/kernel.h"

namespace croq::interp {

enum class Action : uint8_t {
  /// A statement that has no region, or a launch.
  Execute,
  /// Jumps unless the statement's condition holds.
  Branch,
  Jump,
  /// Sets a `For`'s index and limit, and jumps if there is nothing to do.
  LoopBegin,
  /// Steps the index, and jumps back if there is more.
  LoopNext,
  /// An `Apply` counts a thread's rows and columns. `Pick` jumps where the thread holds none.
  CountBegin,
  PickRow,
  PickColumn,
  NextRow,
  NextColumn,
  Finish,
};

struct Instruction {
  Action action = Action::Execute;
  ir::StmtId stmt;
  uint32_t target = 0;
  /// A register beyond the kernel's variables: a loop's limit, or a count.
  uint32_t spare = 0;
};

/// Where a statement stands.
struct Placement {
  ir::StmtId parent;
  /// The innermost `Role`, and the outermost loop within the launch.
  ir::StmtId role;
  ir::StmtId outermost_loop;
  /// The indices of the loops around it, outermost first.
  std::vector<ir::VariableId> loops;
  /// Its instructions are `begin` to `end - 1`.
  uint32_t begin = 0;
  uint32_t end = 0;
};

/// A kernel as one flat list, so that a thread's whole control state is one number, and threads
/// with the same number can run together. The host starts at 0. A launch's body follows its
/// instruction, which the host leaves by `target`.
struct Program {
  explicit Program(const ir::Kernel& kernel);

  const Placement& operator[](ir::StmtId stmt) const { return placements[stmt.index()]; }

  std::vector<Instruction> code;
  std::vector<Placement> placements;
  uint32_t registers = 0;
};

}  // namespace croq::interp
