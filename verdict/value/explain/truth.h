#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "verdict/value/describe.h"

namespace croq::verdict {

/// A sum on which the right value depends linearly.
struct Sum {
  std::string index;
  int64_t low = 0;
  /// What each term adds to the right value.
  std::vector<double> terms;
};

/// What the wrong element of a fault should be, for any inputs. Each method may throw `Unanswered`.
class Truth {
 public:
  virtual ~Truth() = default;

  virtual double value(const TrialInputs& inputs) = 0;
  /// By element of the same output, as far as the budget goes.
  virtual std::map<int64_t, double> all_values(const TrialInputs& inputs) = 0;
  /// A reference has none.
  virtual std::vector<Sum> sums(const TrialInputs& /*inputs*/) { return {}; }
};

/// The arguments must outlive it. Throws `Unanswered` unless the element was to equal something
/// that the inputs alone decide.
std::unique_ptr<Truth> truth_of(const Executor& executor, const ValueFault& fault,
                                const TrialInputs& inputs, const interp::Tensor& output);

}  // namespace croq::verdict
