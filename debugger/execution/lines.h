#pragma once

#include <vector>

#include "interp/prepare/program.h"

namespace croq::debugger {

/// Relates instructions to source lines. One line lowers to several instructions; a *stop point* is
/// the first of them, where steps and breakpoints stop.
class Lines {
 public:
  explicit Lines(const ir::Kernel& kernel);

  const interp::Program& program() const { return program_; }
  bool is_stop_point(uint32_t pc) const { return stop_points_[pc]; }
  Location location(uint32_t pc) const;
  /// Those of the first line from `line` on that has any.
  std::vector<uint32_t> stop_points_from(FileId file, uint32_t line) const;
  /// The first in the body of the loop or launch that begins on the line of `pc`, if there is one.
  std::vector<uint32_t> stop_points_inside(uint32_t pc) const;

  /// The statement's operation, if instruction `pc` executes it and it is an `Op`.
  template <typename Op>
  const Op* executes(uint32_t pc) const {
    const interp::Instruction& instruction = program_.code[pc];
    if (instruction.action != interp::Action::Execute) return nullptr;
    return std::get_if<Op>(&kernel_[instruction.stmt].op);
  }

  /// The loops, roles and launch that a thread at `pc` is inside, innermost first.
  std::vector<ir::StmtId> enclosing(uint32_t pc) const;
  bool is_inside(uint32_t pc, ir::StmtId stmt) const {
    return program_[stmt].begin < pc && pc < program_[stmt].end;
  }

 private:
  bool is_written(uint32_t pc) const;
  bool starts_anew(uint32_t pc, uint32_t previous) const;

  const ir::Kernel& kernel_;
  interp::Program program_;
  std::vector<bool> stop_points_;
};

}  // namespace croq::debugger
