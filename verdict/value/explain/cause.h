#pragma once

#include <optional>
#include <string>

#include "verdict/value/describe.h"

namespace croq::verdict {

/// The statement at which a number goes bad, on its way to a wrong element.
struct Cause {
  ir::StmtId stmt;
  /// Which of its executions, from 1, or 0 for no single one.
  int64_t visit = 0;
  std::string label;
  std::string hint;
};

/// For `not-finite`: where the NaN or the infinity that reaches the element is first made.
std::optional<Cause> find_non_finite(const Executor& executor, const ValueFault& fault,
                                     const TrialInputs& inputs);

/// For `precision-lost`: the line whose rounding alone loses about as much as the whole kernel
/// does. `rounded` is the output with the kernel's own types.
std::optional<Cause> find_rounding(const Executor& executor, const ValueFault& fault,
                                   const TrialInputs& inputs, const interp::Tensor& rounded);

}  // namespace croq::verdict
