#pragma once

#include <vector>

#include "ir/contract.h"

namespace croq::interp {

/// `requires` clauses that are linked by the parameters that they mention. Inputs for one group
/// can be drawn with no regard to the others.
struct ClauseGroup {
  /// In the order of the contract.
  std::vector<const ir::Clause*> clauses;
  /// The places of its tensors and scalars, ascending.
  std::vector<int> parameters;
};

std::vector<ClauseGroup> groups_of(const ir::Kernel& kernel);

/// The place of the tensor or scalar parameter that this very node reads, or -1.
int parameter_read_by(const ir::Kernel& kernel, const ir::Formula& formula);

}  // namespace croq::interp
