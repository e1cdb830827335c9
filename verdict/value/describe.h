#pragma once

#include "verdict/value/specification.h"

namespace croq::verdict {

/// A trial that went wrong.
struct ValueFault {
  /// `wrong-value`, `not-finite` or `precision-lost`.
  const Code* code = nullptr;
  Scenario scenario;
  Specification* specification = nullptr;
  Tolerance tolerance;
  Mismatch mismatch;
};

/// Says what is wrong and where. It runs the kernel again.
Finding describe(const Executor& executor, const ValueFault& fault);

}  // namespace croq::verdict
