#include "api/expect.h"

#include <fmt/core.h>

#include <cmath>

#include "interp/npy.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::api {
namespace {

using interp::Tensor;
using ir::Type;

double usual_tolerance(Type type) {
  if (!ir::is_float(type)) return 0;
  if (type == Type::F64) return 1e-9;
  if (type == Type::F32) return 1e-4;
  if (type == Type::F16 || type == Type::TF32) return 2e-3;
  return type == Type::BF16 ? 1.6e-2 : 0.125;
}

/// Wide enough for every 64-bit integer.
long double number_at(const Tensor& tensor, int64_t at) {
  const interp::Scalar value = tensor.at(at);
  if (ir::is_float(tensor.type)) return value.real;
  if (tensor.type == Type::U64) return static_cast<uint64_t>(value.integer);
  return value.integer;
}

std::string text_at(const Tensor& tensor, int64_t at) {
  const long double value = number_at(tensor, at);
  if (!ir::is_float(tensor.type)) return fmt::format("{:.0f}", value);
  return fmt::format("{:.{}g}", static_cast<double>(value), tensor.type == Type::F64 ? 17 : 7);
}

}  // namespace

Agreement compare_with_array(const Tensor& got, Tensor expected, Tolerance tolerance,
                             const std::string& what) {
  if (expected.shape != got.shape) {
    throw UsageError(fmt::format("{} has the shape [{}]; expected [{}]", what,
                                 joined(expected.shape), joined(got.shape)));
  }
  if (interp::holds_codes_of(expected.type, got.type)) expected.type = got.type;
  const double absolute = tolerance.absolute.value_or(usual_tolerance(got.type));
  const double relative = tolerance.relative.value_or(usual_tolerance(got.type));
  int64_t wrong = 0;
  int64_t worst = 0;
  long double worst_excess = 0;
  long double largest = 0;
  for (int64_t at = 0, size = got.size(); at < size; ++at) {
    const long double value = number_at(got, at);
    const long double wanted = number_at(expected, at);
    if (value == wanted || (std::isnan(value) && std::isnan(wanted))) continue;
    const long double error = std::fabs(value - wanted);
    const long double excess =
        std::isfinite(error) ? error - (absolute + relative * std::fabs(wanted)) : INFINITY;
    largest = std::fmax(largest, error);
    wrong += excess > 0 ? 1 : 0;
    if (excess > worst_excess) worst = at;
    worst_excess = std::fmax(worst_excess, excess);
  }
  const std::string bounds = fmt::format("--atol {:g} --rtol {:g}", absolute, relative);
  if (wrong == 0) {
    return {true, fmt::format("the largest difference is {:.3g} ({})", double(largest), bounds)};
  }
  return {false, fmt::format("{} of {} beyond {}; the worst is [{}]: {}, expected {}", wrong,
                             counted(got.size(), "element"), bounds,
                             joined(interp::index_of(worst, got.shape)), text_at(got, worst),
                             text_at(expected, worst))};
}

std::string summarise(const Tensor& tensor) {
  if (tensor.shape.empty())
    return fmt::format("{} = {}", ir::name_of(tensor.type), text_at(tensor, 0));
  constexpr int64_t kAtEachEnd = 4;
  const int64_t size = tensor.size();
  std::vector<std::string> shown;
  for (int64_t at = 0; at < size; ++at) {
    if (at == kAtEachEnd && size > 2 * kAtEachEnd) {
      shown.emplace_back("...");
      at = size - kAtEachEnd;
    }
    shown.push_back(text_at(tensor, at));
  }
  return fmt::format("{} [{}] = {}", ir::name_of(tensor.type), joined(tensor.shape), joined(shown));
}

}  // namespace croq::api
