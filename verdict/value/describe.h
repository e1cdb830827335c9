#pragma once

#include "verdict/value/one_run.h"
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

const Code* code_of(const Mismatch& mismatch, const Tolerance& tolerance);

/// Says what is wrong, where and why. It runs the kernel again, many times.
ValueFinding locate_fault(const Executor& executor, const ValueFault& fault);
/// The finding alone.
Finding describe(const Executor& executor, const ValueFault& fault);

}  // namespace croq::verdict
