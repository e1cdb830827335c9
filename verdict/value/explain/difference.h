#pragma once

#include <optional>
#include <string>

#include "verdict/value/describe.h"

namespace croq::verdict {

/// How a wrong element differs from the right one, in terms of the inputs.
struct Difference {
  /// What follows the element's name: "lacks k = 64..127".
  std::string phrase;
  std::string hint;
};

/// None if nothing that it tries within its budget turns out true.
std::optional<Difference> find_difference(const Executor& executor, const ValueFault& fault,
                                          const TrialInputs& inputs);

}  // namespace croq::verdict
