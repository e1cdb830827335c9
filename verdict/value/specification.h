#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "verdict/value/executor.h"

namespace croq::verdict {

/// How far a run may be from the truth, given how each number in it may be.
struct Tolerance {
  /// Without rounding. It leaves room for a constant such as `1.442695f`.
  static Tolerance of_formula(const WideKernel& kernel);
  /// With it: far more than the narrowest input or output type explains.
  static Tolerance of_rounding(const ir::Kernel& kernel);

  /// The error that is allowed, where `bound` is what the numbers' own errors explain and `usual`
  /// the size of the values around.
  double allowed(double bound, double usual) const {
    return margin * bound + share * usual + floor;
  }

  Numbers numbers = Numbers::Wide;
  /// Whether to spend much longer before a contract's instances are sampled.
  bool is_thorough = false;
  /// The error of each input and each step, as a share of its value.
  double relative = 0;
  double margin = 1;
  double share = 0;
  double floor = 0;
  /// An expected value beyond this has overflowed, and is not compared.
  double largest = 0;
  /// The type that `relative` comes from.
  ir::Type narrowest = ir::Type::F64;
};

/// Some elements of one output that are wrong, and one of them in full.
struct Mismatch {
  /// None if the clause is about no single element.
  std::optional<ir::TensorRef> tensor;
  /// Ascending.
  std::vector<int64_t> elements;
  /// How many were looked at, and whether that was all.
  int64_t compared = 0;
  bool is_complete = true;

  int64_t element = 0;
  /// Whether the element was to equal `expected`. Otherwise these are the two sides of a
  /// comparison.
  bool is_equation = false;
  long double got = 0;
  long double expected = 0;
  double allowed = 0;
  /// Null for a reference kernel.
  const ir::Clause* clause = nullptr;
  /// The evaluator's indices at that instance, and the comparison that fails there, if one does.
  std::vector<int64_t> indices;
  ir::FormulaId comparison;
  /// Such as "at i = 3", or why the clause has no value with this output.
  std::string detail;
};

struct Judgement {
  std::optional<Mismatch> mismatch;
  /// An error of the contract or of the reference.
  std::optional<Finding> fault;
};

/// What a kernel's values are compared with.
class Specification {
 public:
  virtual ~Specification() = default;

  /// "the contract", or the reference's name.
  virtual std::string name() const = 0;
  /// Throws `interp::OutOfWork` when it is cancelled.
  virtual Judgement judge(const TrialInputs& inputs, const Scenario& scenario,
                          const Execution& execution, const Tolerance& tolerance) = 0;
  /// A part of it that nothing was compared with so far, and why.
  virtual std::optional<Finding> unchecked() const = 0;
  /// The steps of the runs that it has needed itself.
  virtual int64_t work() const { return 0; }
};

std::unique_ptr<Specification> contract_specification(const ir::Kernel& kernel,
                                                      const Options& options);
std::unique_ptr<Specification> reference_specification(const ir::Kernel& kernel,
                                                       const Options& options);

/// The type that the kernel gives an output.
ir::Type type_of(const ir::Kernel& kernel, ir::TensorRef tensor);
/// Whether an output of this type can hold the value.
bool fits(ir::Type type, long double value);

}  // namespace croq::verdict
