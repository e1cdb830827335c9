// A pattern is reported only if it holds on the fault's inputs and on further sets of them, so
// that it is no coincidence. Failing any, the inputs are disturbed part by part.

#include "verdict/value/explain/difference.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "support/text.h"
#include "verdict/value/explain/dependence.h"
#include "verdict/value/explain/reruns.h"
#include "verdict/value/explain/truth.h"

namespace croq::verdict {
namespace {

/// As `ElementLog::work`.
constexpr int64_t kBudget = 60'000'000;
constexpr int64_t kMaxInputElements = 1 << 22;
constexpr size_t kSamples = 3;
/// Whole numbers agree by chance far more often.
constexpr size_t kSamplesOfWholeNumbers = 10;
constexpr size_t kMaxPhrases = 2;
constexpr int64_t kMaxRunsTried = 1 << 20;
/// It leaves room for a constant such as `1.442695f`.
constexpr double kClose = 1e-5;

bool is_close(double left, double right) {
  return std::fabs(left - right) <= kClose * std::max(std::fabs(left), std::fabs(right));
}

enum class Move : uint8_t {
  /// Floats keep their signs and sizes.
  Slightly,
  /// They rise enough to win a maximum.
  Far,
};

/// The kernel's value and the right one, on one set of inputs.
struct Sample {
  TrialInputs inputs;
  double got = 0;
  double wanted = 0;
};

class DifferenceSearch {
 public:
  DifferenceSearch(const Executor& executor, const ValueFault& fault, ir::TensorRef output,
                   const TrialInputs& inputs)
      : kernel_(executor.kernel()),
        output_(output),
        element_(fault.mismatch.element),
        reruns_(executor, inputs, fault.scenario, output, element_, kBudget),
        truth_(truth_of(executor, fault, inputs, reruns_.whole())) {
    samples_.push_back({inputs, static_cast<double>(interp::number_at(reruns_.whole(), element_)),
                        static_cast<double>(fault.mismatch.expected)});
  }

  std::optional<Difference> run() {
    if (!std::isfinite(samples_[0].got) || !std::isfinite(samples_[0].wanted)) return std::nullopt;
    using Self = DifferenceSearch;
    const bool has_samples = take_samples();
    for (const auto look : {&Self::old_value, &Self::multiple, &Self::terms, &Self::misplaced,
                            &Self::dependence, &Self::offset}) {
      try {
        if (!has_samples && look != &Self::dependence) continue;
        if (std::optional<Difference> found = (this->*look)()) return found;
      } catch (const Unanswered&) {
        continue;
      }
    }
    return std::nullopt;
  }

 private:
  /// Other integers are likely to be indices or lengths.
  bool is_data(const ir::Parameter& parameter) const {
    if (!parameter.buffer) return false;
    const ir::Type type = kernel_[parameter.buffer].type;
    return ir::is_float(type) ||
           (ir::is_integer(type) && !ir::is_constrained(kernel_, parameter) &&
            (ir::byte_size(type) == 1 || !ir::is_float(type_of(kernel_, output_))));
  }

  TrialInputs moved(Move move) {
    std::vector<interp::Argument> arguments = samples_[0].inputs.own;
    for (size_t place = 0; place < arguments.size(); ++place) {
      if (!is_data(kernel_.parameters[place])) continue;
      interp::Tensor& tensor = arguments[place].tensor;
      tensor = tensor.clone();
      for (int64_t at = 0, size = tensor.size(); at < size; ++at) {
        const double share = static_cast<double>(random_() >> 8 & 0xFFFF) / 0x10000;
        interp::Scalar value = tensor.at(at);
        if (!ir::is_float(tensor.type)) {
          value.integer ^= 1 + static_cast<int64_t>(share * 7);
        } else if (move == Move::Slightly) {
          value.real *= 0.5 + share;
        } else {
          value.real += (1 + std::fabs(value.real)) * (2 + 2 * share);
        }
        interp::write_element(tensor.type, tensor.element(at), value);
      }
    }
    return TrialInputs(std::move(arguments));
  }

  bool take_samples() {
    const double excess = samples_[0].got - samples_[0].wanted;
    const size_t count = excess == std::trunc(excess) ? kSamplesOfWholeNumbers : kSamples;
    try {
      while (samples_.size() < count) {
        Sample sample{moved(Move::Slightly)};
        sample.got = reruns_.value(sample.inputs);
        sample.wanted = truth_->value(sample.inputs);
        if (!std::isfinite(sample.got) || !std::isfinite(sample.wanted)) return false;
        samples_.push_back(std::move(sample));
      }
      return true;
    } catch (const Unanswered&) {
      return false;
    }
  }

  template <typename Test>
  bool always(Test test) const {
    return std::ranges::all_of(samples_, test);
  }

  bool varies(double Sample::* member) const {
    return !always([&](const Sample& one) { return is_close(one.*member, samples_[0].*member); });
  }

  std::optional<Difference> old_value() {
    if (output_.parameter == ir::TensorRef::kResult || !varies(&Sample::got)) return std::nullopt;
    const auto old = [&](const Sample& one) {
      const interp::Tensor& tensor = one.inputs.wide[output_.parameter].tensor;
      return static_cast<double>(interp::number_at(tensor, element_));
    };
    if (always([&](const Sample& one) { return one.got == old(one); }))
      return Difference{"keeps its old value", "check what is stored, and under which condition"};
    if (always([&](const Sample& one) { return is_close(one.got - one.wanted, old(one)); })) {
      return Difference{"is added to its old value",
                        "clear the output first, or promise the sum with `old`"};
    }
    if (always([&](const Sample& one) { return is_close(one.wanted - one.got, old(one)); }))
      return Difference{"lacks its old value", "add to the element, and do not overwrite it"};
    return std::nullopt;
  }

  /// ", a factor equal to `scale`", if a float parameter or its reciprocal has this value.
  std::string scalar_like(double ratio) const {
    for (size_t place = 0; place < kernel_.parameters.size(); ++place) {
      const ir::Parameter& parameter = kernel_.parameters[place];
      if (parameter.kind != ir::ParameterKind::Scalar ||
          !ir::is_float(kernel_[parameter.variable].type))
        continue;
      const double value = samples_[0].inputs.own[place].scalar.real;
      if (is_close(ratio, value)) return fmt::format(", a factor equal to `{}`", parameter.name);
      if (is_close(ratio * value, 1))
        return fmt::format(", a factor equal to `1 / {}`", parameter.name);
    }
    return "";
  }

  std::optional<Difference> multiple() {
    const double ratio = samples_[0].got / samples_[0].wanted;
    // Nearer to 1 than this, any small error would pass for a factor.
    if (!std::isfinite(ratio) || ratio == 0 || std::fabs(ratio - 1) < 20 * kClose ||
        !varies(&Sample::wanted) ||
        !always([&](const Sample& one) { return is_close(one.got, ratio * one.wanted); }))
      return std::nullopt;
    if (is_close(ratio, -1))
      return Difference{"has the wrong sign", "check the order of a subtraction"};
    return Difference{fmt::format("is {:.5g} times the right value{}", ratio, scalar_like(ratio)),
                      "look for a factor or a divisor that is wrong, missing or applied twice"};
  }

  std::optional<Difference> offset() {
    const double excess = samples_[0].got - samples_[0].wanted;
    if (!varies(&Sample::wanted) ||
        !always([&](const Sample& one) { return is_close(one.got - one.wanted, excess); }))
      return std::nullopt;
    return Difference{fmt::format("is too {} by a constant {:.5g}", excess > 0 ? "large" : "small",
                                  std::fabs(excess)),
                      "check the initial value, and what is added"};
  }

  std::optional<Difference> terms() {
    std::vector<std::vector<Sum>> sums;
    sums.reserve(samples_.size());
    for (const Sample& sample : samples_) sums.push_back(truth_->sums(sample.inputs));
    for (size_t nth = 0; nth < sums[0].size(); ++nth) {
      const Sum& sum = sums[0][nth];
      // By sample: the sums of the first 0, 1, 2... terms.
      std::vector<std::vector<double>> totals;
      for (const std::vector<Sum>& own : sums) {
        if (nth >= own.size() || own[nth].low != sum.low ||
            own[nth].terms.size() != sum.terms.size())
          return std::nullopt;
        totals.emplace_back(sum.terms.size() + 1);
        std::partial_sum(own[nth].terms.begin(), own[nth].terms.end(), totals.back().begin() + 1);
      }
      for (const int sign : {-1, 1}) {
        const auto run = run_of_terms(totals, sign);
        if (!run) continue;
        const std::string range = fmt::format(
            "{} = {}", sum.index, range_text(sum.low + run->first, sum.low + run->second - 1));
        if (sign < 0) {
          return Difference{"lacks " + range,
                            "check the bounds of the loop, and that nothing resets the sum"};
        }
        return Difference{fmt::format("counts {} twice", range),
                          "check where the pieces of the sum begin and end"};
      }
    }
    return std::nullopt;
  }

  /// The shortest run of terms by whose sum, times `sign`, every sample is off.
  std::optional<std::pair<int64_t, int64_t>> run_of_terms(
      const std::vector<std::vector<double>>& totals, int sign) const {
    const auto excess = [&](size_t nth) {
      return sign * (samples_[nth].got - samples_[nth].wanted);
    };
    const auto slack = [&](size_t nth) {
      return kClose * (std::fabs(excess(nth)) + std::fabs(samples_[nth].wanted));
    };
    for (size_t nth = 0; nth < totals.size(); ++nth) {
      if (!std::isfinite(totals[nth].back()) || std::fabs(excess(nth)) <= 20 * slack(nth))
        return std::nullopt;
    }
    const auto fits = [&](int64_t first, int64_t end, size_t samples) {
      for (size_t nth = 1; nth < samples; ++nth) {
        if (std::fabs(totals[nth][end] - totals[nth][first] - excess(nth)) > slack(nth))
          return false;
      }
      return true;
    };
    std::multimap<double, int64_t> starts;
    std::optional<std::pair<int64_t, int64_t>> best;
    int64_t tried = 0;
    for (int64_t end = 0; end < std::ssize(totals[0]) && tried < kMaxRunsTried; ++end) {
      const double target = totals[0][end] - excess(0);
      for (auto start = starts.lower_bound(target - slack(0));
           start != starts.end() && start->first <= target + slack(0); ++start, ++tried) {
        const int64_t first = start->second;
        const bool is_shorter = !best || end - first < best->second - best->first;
        if (is_shorter && fits(first, end, kSamples)) best = {first, end};
      }
      starts.emplace(totals[0][end], end);
    }
    // Among so many runs one may fit by chance, so any further samples only test the choice.
    return best && fits(best->first, best->second, totals.size()) ? best : std::nullopt;
  }

  std::optional<Difference> misplaced() {
    if (!varies(&Sample::got)) return std::nullopt;
    std::map<int64_t, double> places = truth_->all_values(samples_[0].inputs);
    for (size_t nth = 0; nth < samples_.size() && !places.empty(); ++nth) {
      const std::map<int64_t, double> values =
          nth == 0 ? places : truth_->all_values(samples_[nth].inputs);
      std::erase_if(places, [&](const auto& place) {
        const auto value = values.find(place.first);
        return value == values.end() || !is_close(value->second, samples_[nth].got);
      });
    }
    if (places.size() != 1 || places.contains(element_)) return std::nullopt;
    const Box place = Box::around({places.begin()->first}, reruns_.whole().shape);
    return Difference{
        "holds the value that belongs at " + place.text(ir::to_string(kernel_, output_)),
        "check the indices of the store against those of the loads"};
  }

  std::optional<Difference> dependence() {
    const Sample& base = samples_[0];
    const TrialInputs far = moved(Move::Far);
    const Response got{[&](const TrialInputs& inputs) { return reruns_.value(inputs); }, base.got};
    const Response wanted{[&](const TrialInputs& inputs) { return truth_->value(inputs); },
                          base.wanted};
    const std::vector<int> outputs = ir::output_parameters(kernel_);
    std::vector<Dependence> inputs;
    for (int place = 0; place < std::ssize(kernel_.parameters); ++place) {
      const ir::Parameter& parameter = kernel_.parameters[place];
      if (!is_data(parameter) || base.inputs.own[place].tensor.shape.empty()) continue;
      const bool is_output = std::ranges::count(outputs, place) > 0;
      inputs.emplace_back(base.inputs, far, place,
                          is_output ? "old(" + parameter.name + ")" : parameter.name, got, wanted);
    }
    for (const auto look : {&Dependence::at_the_edges, &Dependence::in_the_middle}) {
      std::vector<std::string> phrases;
      for (Dependence& input : inputs) {
        try {
          std::string phrase = phrases.size() < kMaxPhrases ? (input.*look)() : "";
          if (!phrase.empty()) phrases.push_back(std::move(phrase));
        } catch (const Unanswered&) {
          continue;
        }
      }
      if (!phrases.empty()) {
        return Difference{joined(phrases, ", and "),
                          "check the indices, the bounds and the masks with which these are read"};
      }
    }
    return std::nullopt;
  }

  const ir::Kernel& kernel_;
  ir::TensorRef output_;
  int64_t element_;
  Reruns reruns_;
  std::unique_ptr<Truth> truth_;
  /// The first is the fault's own.
  std::vector<Sample> samples_;
  std::minstd_rand random_;
};

}  // namespace

std::optional<Difference> find_difference(const Executor& executor, const ValueFault& fault,
                                          const TrialInputs& inputs) {
  int64_t elements = 0;
  for (const interp::Argument& argument : inputs.own)
    elements += argument.tensor.data == nullptr ? 0 : argument.tensor.size();
  if (!fault.mismatch.tensor || !fault.mismatch.is_equation || elements > kMaxInputElements)
    return std::nullopt;
  try {
    return DifferenceSearch(executor, fault, *fault.mismatch.tensor, inputs).run();
  } catch (const Unanswered&) {
    return std::nullopt;
  }
}

}  // namespace croq::verdict
