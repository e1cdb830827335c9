#include "verdict/value/specification.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "numerics/convert.h"

namespace croq::verdict {
namespace {

using ir::Type;

/// A constant with six digits is within this of what it stands for.
constexpr double kConstantError = 4e-6;
/// Any long sum loses some bits, so `F32` and `F64` count as a little narrower than they are.
constexpr double kLeastSingleError = 0x1p-20;
constexpr double kLeastDoubleError = 0x1p-44;
constexpr double kFarMore = 16;

}  // namespace

ir::Type type_of(const ir::Kernel& kernel, ir::TensorRef tensor) {
  return tensor.parameter == ir::TensorRef::kResult
             ? kernel.result->type
             : kernel[kernel.parameters[tensor.parameter].buffer].type;
}

bool fits(Type type, long double value) {
  if (ir::is_float(type))
    return std::isinf(value) || std::fabs(value) <= numerics::largest_finite(type);
  return value >= ir::lowest(type) &&
         (type == Type::U64 ? value < 0x1p64L : value <= ir::highest(type));
}

Tolerance Tolerance::of_formula(const WideKernel& kernel) {
  const double relative = std::max(kConstantError, 4 * kernel.roundoff);
  return {.relative = relative, .share = relative / 4, .floor = 1e-12, .largest = DBL_MAX};
}

Tolerance Tolerance::of_rounding(const ir::Kernel& kernel) {
  std::vector<Type> types;
  for (const ir::Parameter& parameter : kernel.parameters) {
    if (parameter.buffer) types.push_back(kernel[parameter.buffer].type);
  }
  if (kernel.result) types.push_back(kernel.result->type);
  // TF32 is never an accident.
  if (std::ranges::count(kernel.buffers, Type::TF32, &ir::Buffer::type) > 0)
    types.push_back(Type::TF32);
  // A scale's type says nothing of the precision of what it scales.
  std::erase_if(types, [](Type type) { return !ir::is_float(type) || type == Type::F8UE8M0; });
  if (types.empty()) types = {Type::F32};
  Tolerance tolerance{.numbers = Numbers::Real, .margin = kFarMore, .largest = DBL_MAX};
  for (const Type type : types) {
    const double least = type == Type::F64 ? kLeastDoubleError : kLeastSingleError;
    const double error = std::max(numerics::unit_roundoff(type), least);
    if (error > tolerance.relative) tolerance.narrowest = type;
    tolerance.relative = std::max(tolerance.relative, error);
    tolerance.floor = std::max(tolerance.floor, kFarMore * numerics::smallest_positive(type));
    if (ir::byte_size(type) > 1)
      tolerance.largest = std::min(tolerance.largest, numerics::largest_finite(type) / 2);
  }
  tolerance.share = kFarMore * tolerance.relative;
  return tolerance;
}

}  // namespace croq::verdict
