#pragma once

#include <vector>

#include "interp/run.h"

namespace croq::interp {

/// Which variables and buffers hold values that the run needs, by index. With
/// `Arithmetic::CheckOnly` those are the ones that can reach an index, a condition, a divisor, a
/// sparse operand, a call or something printed; otherwise all.
struct Relevance {
  Relevance(const ir::Kernel& kernel, const RunOptions& options);

  std::vector<bool> variables;
  std::vector<bool> buffers;
};

}  // namespace croq::interp
