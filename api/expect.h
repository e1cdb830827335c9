#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/run.h"

namespace croq::api {

/// An element passes if `|got - expected| <= absolute + relative * |expected|`. What is not given
/// depends on the type, and is zero for integers.
struct Tolerance {
  std::optional<double> absolute;
  std::optional<double> relative;
};

/// What a kernel's outputs should be.
struct Expectation {
  /// By output: where its array is, as for `GivenInputs::files`.
  std::map<std::string, std::string> files;
  Tolerance tolerance;
};

/// How one output compares with its array.
struct Agreement {
  bool agrees = false;
  /// If it agrees, a sentence that says how closely.
  std::string summary;
  /// If it does not, the first is the mismatch. There may be one about the tolerance.
  Findings findings;
  /// The element that the mismatch names, and how many times the run writes it.
  interp::Element element;
  int64_t writes = 0;
};

/// The arrays that one kernel's outputs are compared with.
class ExpectedOutputs {
 public:
  /// Reads the arrays, and settles the inputs in `options`: an archive that is given for both does
  /// not put the expected values into the outputs, and an array gives the dimensions that nothing
  /// else does. Throws `UsageError`. The kernel must outlive it.
  ExpectedOutputs(const ir::Kernel& kernel, const Expectation& expectation, Options& options);

  /// Compares the outputs of a run on `scenario` with arrays of any type. A NaN agrees with a NaN,
  /// and an infinity only with itself. A mismatch is traced to its statement by running the kernel
  /// again. Throws `UsageError` if a shape differs.
  std::vector<Agreement> compare(LoadedFile& file, const std::vector<Output>& outputs,
                                 const Scenario& scenario) const;

 private:
  std::string replay_of(const LoadedFile& file, const Finding& finding) const;

  const ir::Kernel& kernel_;
  Expectation expectation_;
  std::map<std::string, interp::Tensor> arrays_;
  Options options_;
};

/// Its type, its shape and a few of its elements.
std::string summarise(const interp::Tensor& tensor);

}  // namespace croq::api
