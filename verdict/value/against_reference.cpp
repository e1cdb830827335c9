// A reference kernel is run without rounding, and its outputs stand in for a contract's values. How
// much each may move is measured by running it again on inputs that are slightly off.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "support/codes/fault.h"
#include "verdict/value/specification.h"

namespace croq::verdict {
namespace {

using interp::Tensor;

/// One disturbance understates the worst case by about this much.
constexpr double kDisturbanceMargin = 3;

template <typename Value>
double root_mean_square(int64_t count, Value value) {
  double squares = 0;
  int64_t finite = 0;
  for (int64_t at = 0; at < count; ++at) {
    const auto term = static_cast<double>(value(at));
    if (!std::isfinite(term)) continue;
    squares += term * term;
    ++finite;
  }
  return finite == 0 ? 0 : std::sqrt(squares / static_cast<double>(finite));
}

TrialInputs disturbed(TrialInputs inputs, double relative) {
  std::minstd_rand random;
  for (interp::Argument& argument : inputs.wide) {
    Tensor& tensor = argument.tensor;
    if (tensor.data == nullptr || !ir::is_float(tensor.type)) continue;
    tensor = tensor.clone();
    for (int64_t at = 0, size = tensor.size(); at < size; ++at) {
      const double factor = (random() >> 8) % 2 == 0 ? 1 + relative : 1 - relative;
      interp::write_element(tensor.type, tensor.element(at), {.real = tensor.at(at).real * factor});
    }
  }
  return inputs;
}

class ReferenceSpecification : public Specification {
 public:
  ReferenceSpecification(const ir::Kernel& kernel, const Options& options)
      : kernel_(kernel),
        reference_(*options.reference.kernel),
        executor_(reference_, options, options.reference.device_code) {
    for (const int place : ir::output_parameters(reference_))
      outputs_.push_back({place, /*at_exit=*/true});
    if (reference_.result) outputs_.push_back({.at_exit = true});
  }

  std::string name() const override { return fmt::format("the reference `{}`", reference_.name); }

  Judgement judge(const TrialInputs& inputs, const Scenario& scenario, const Execution& execution,
                  const Tolerance& tolerance) override {
    if (scenario != last_scenario_ || !truth_) {
      last_scenario_ = scenario;
      truth_ = executor_.run(inputs, scenario, Numbers::Wide);
    }
    if (!truth_->is_sound()) {
      if (refusal_.empty() && !truth_->faults.empty()) {
        const Finding& fault = truth_->faults.front();
        refusal_ = fmt::format(": at {}, on its line {}, {}", describe_shape(scenario),
                               fault.location.line, fault.message);
      }
      return {};
    }
    std::optional<Execution> moved;
    const auto move = [&]() -> const Execution& {
      if (!moved) {
        const double relative = std::max(tolerance.relative, 4 * executor_.wide().roundoff);
        moved = executor_.run(disturbed(inputs, relative), scenario, Numbers::Wide);
      }
      return moved->is_sound() ? *moved : *truth_;
    };
    for (const ir::TensorRef output : outputs_) {
      if (auto mismatch = compare(output, execution, tolerance, move)) return {std::move(mismatch)};
    }
    return {};
  }

  int64_t work() const override { return executor_.work(); }

  std::optional<Finding> unchecked() const override {
    if (compared_ > 0) return std::nullopt;
    Finding finding(codes::kLimitReached, kernel_.location,
                    fmt::format("nothing was compared with {}{}", name(),
                                outputs_.empty() ? ", which has no output" : refusal_));
    finding.hint = "give a small shape that both kernels allow with --shape, and inputs with --arg";
    return finding;
  }

 private:
  std::optional<Mismatch> compare(ir::TensorRef output, const Execution& execution,
                                  const Tolerance& tolerance,
                                  const std::function<const Execution&()>& move) {
    const Tensor& got = execution.values[output];
    const Tensor& expected = truth_->values[output];
    if (got.shape != expected.shape) return Mismatch{.detail = "the results differ in shape"};
    const bool is_real = ir::is_float(expected.type);
    if (!is_real && tolerance.numbers == Numbers::Real) return std::nullopt;
    const int64_t size = got.size();
    const auto truth = [&](int64_t at) { return interp::number_at(expected, at); };
    double row = root_mean_square(size, truth);
    const double usual = usual_.try_emplace(output, row).first->second;
    if (tolerance.numbers == Numbers::Real) row = std::max(row, usual);
    const double relative = std::max(tolerance.relative, 4 * executor_.wide().roundoff);
    const ir::Type type = type_of(kernel_, output);
    std::optional<double> usual_move;
    std::array<Mismatch, 2> found;
    for (int64_t at = 0; at < size; ++at) {
      // Of a sample, only what both have stored says anything.
      if (execution.is_sample &&
          !(execution.writer_of(output, at) && truth_->writer_of(output, at)))
        continue;
      const long double wanted = truth(at);
      const long double value = interp::number_at(got, at);
      if (std::isnan(wanted) || (std::isfinite(wanted) && std::fabs(wanted) > tolerance.largest))
        continue;
      compared_ += tolerance.numbers == Numbers::Wide ? 1 : 0;
      const auto own = std::isfinite(wanted) ? static_cast<double>(std::fabs(wanted)) : 0;
      double allowed = is_real ? tolerance.allowed(relative * (own + row), row) : 0;
      if (value == wanted || std::fabs(value - wanted) <= allowed || !fits(type, wanted)) continue;
      const auto moved_by = [&](int64_t element) {
        return std::fabs(interp::number_at(move().values[output], element) - truth(element));
      };
      if (!usual_move) usual_move = is_real ? root_mean_square(size, moved_by) : 0;
      const auto own_move = static_cast<double>(moved_by(at));
      allowed += tolerance.margin * kDisturbanceMargin *
                 (std::isnan(own_move) ? 0 : own_move + *usual_move);
      // Terms that cancel may overflow though their sum does not.
      const bool overflows = own_move + *usual_move > tolerance.largest * relative;
      if (std::fabs(value - wanted) <= allowed || overflows) continue;
      Mismatch& mismatch = found[std::isfinite(value) ? 0 : 1];
      if (mismatch.elements.empty()) {
        mismatch = {.tensor = output,
                    .compared = size,
                    .element = at,
                    .is_equation = true,
                    .got = value,
                    .expected = wanted,
                    .allowed = allowed};
      }
      mismatch.elements.push_back(at);
    }
    for (Mismatch& mismatch : found) {
      if (mismatch.tensor) return std::move(mismatch);
    }
    return std::nullopt;
  }

  const ir::Kernel& kernel_;
  const ir::Kernel& reference_;
  Executor executor_;
  std::vector<ir::TensorRef> outputs_;
  Scenario last_scenario_;
  std::optional<Execution> truth_;
  /// The size of each output in the first run, whose inputs are ordinary.
  std::map<ir::TensorRef, double> usual_;
  int64_t compared_ = 0;
  std::string refusal_;
};

}  // namespace

std::unique_ptr<Specification> reference_specification(const ir::Kernel& kernel,
                                                       const Options& options) {
  return std::make_unique<ReferenceSpecification>(kernel, options);
}

}  // namespace croq::verdict
