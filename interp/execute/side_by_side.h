#pragma once

#include <optional>

#include "interp/state/resident_blocks.h"

namespace croq::interp {

/// Resident sets `first` to `end - 1` of the running launch.
struct ResidentRange {
  int64_t first = 0;
  int64_t end = 0;
  int64_t blocks_per_set = 1;
  /// Of the whole launch.
  int64_t blocks = 0;
  uint32_t entry = 0;
};

/// Tries to run the rest of a launch on several OS threads, and returns the steps taken.
///
/// Each thread checks its own blocks with its own history. If none finds anything, and no element
/// that one wrote was touched by another, the blocks were independent and the outcome is that of
/// running them in order. Otherwise everything is put back and the answer is none: the caller runs
/// them in order, so that findings never depend on the number of threads.
std::optional<int64_t> run_side_by_side(Context& context, const Block& host,
                                        const ResidentRange& range);

}  // namespace croq::interp
