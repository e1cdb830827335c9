#pragma once

#include <optional>
#include <vector>

#include "codegen/analysis/algebra.h"

namespace croq::codegen {

/// Neighbouring threads of a block.
struct ThreadRun {
  int first = 0;
  int size = 0;

  bool whole_warps() const;
  auto operator<=>(const ThreadRun&) const = default;
};

/// A participant set whose threads are known before the launch: the same run in each unit that has
/// any.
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

/// An integer's value in each of a block's threads, if the thread's id alone decides it.
std::optional<std::vector<int64_t>> values_by_thread(Algebra& algebra, ir::ExprId id, int threads);

/// Those of `active` for which a condition may hold.
std::vector<bool> possible_threads(Algebra& algebra, ir::ExprId condition,
                                   std::vector<bool> active);

/// For which of a block's threads a condition holds, if the thread's id alone decides that.
std::optional<std::vector<bool>> threads_where(Algebra& algebra, ir::ExprId condition, int threads);

/// The parts of a mask that tell threads apart, or none. A member knows that the rest hold.
ir::ExprId essential_mask(Algebra& algebra, ir::ExprId mask);

/// `threads` is the size of the block, if that is a constant. The scope is `Block` or smaller.
std::optional<FixedParticipants> fix_participants(Algebra& algebra,
                                                  const ir::Participants& participants,
                                                  std::optional<int> threads);

}  // namespace croq::codegen
