#pragma once

#include <optional>
#include <vector>

#include "codegen/analysis/algebra.h"
#include "ir/analysis/threads.h"

namespace croq::codegen {

/// Neighbouring threads of a block.
struct ThreadRun {
  int first = 0;
  int size = 0;

  bool whole_warps() const;
  ir::ThreadSet threads() const { return ir::first_threads(size) << first; }
  auto operator<=>(const ThreadRun&) const = default;
};

/// Participants that are known before the launch: the same run in each unit that has any.
struct FixedParticipants {
  int unit = 0;
  /// Counted from the start of the unit.
  ThreadRun run;
  /// The numbers of those units.
  std::vector<int> units;

  ThreadRun run_in(int nth_unit) const { return {nth_unit * unit + run.first, run.size}; }
};

/// Whether its value may differ between the threads of a block.
bool varies_by_thread(Algebra& algebra, ir::ExprId id);

/// The parts of a mask that tell threads apart, or none. A member knows that the rest hold.
ir::ExprId essential_mask(Algebra& algebra, ir::ExprId mask);

/// `threads` is the size of the block, if that is a constant. The scope is `Block` or smaller.
std::optional<FixedParticipants> fix_participants(Algebra& algebra,
                                                  const ir::Participants& participants,
                                                  std::optional<int> threads);

}  // namespace croq::codegen
