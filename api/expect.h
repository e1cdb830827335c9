#pragma once

#include <optional>
#include <string>

#include "interp/tensor.h"

namespace croq::api {

/// An element passes if `|got - expected| <= absolute + relative * |expected|`. What is not given
/// depends on the type, and is zero for integers.
struct Tolerance {
  std::optional<double> absolute;
  std::optional<double> relative;
};

struct Agreement {
  bool agrees = false;
  /// Such as "3 of 64 elements differ; the worst is [1, 2]: 0.5, expected 0.75".
  std::string detail;
};

/// Compares an output with an array of any type. A NaN agrees with a NaN, and an infinity only
/// with itself. Throws `UsageError`, with a message about `what`, if the shapes differ.
Agreement compare_with_array(const interp::Tensor& got, interp::Tensor expected,
                             Tolerance tolerance, const std::string& what);

/// Its type, its shape and a few of its elements.
std::string summarise(const interp::Tensor& tensor);

}  // namespace croq::api
