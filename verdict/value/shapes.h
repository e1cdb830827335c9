#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "verdict/runner.h"

namespace croq::verdict {

/// The shapes that a kernel and its reference both allow, and what a run at each costs, in the
/// units of `verifier::Workload::steps`.
class ShapeSpace {
 public:
  using Change = std::function<verifier::Wide(const verifier::Input&, verifier::Wide)>;
  using Blocks = std::vector<std::vector<int64_t>>;

  /// What even the smallest run costs.
  static constexpr double kStepsPerRun = 400;

  ShapeSpace(const verifier::Analysis& analysis, const Options& options);

  /// An allowed shape near the one that has each input changed so.
  std::optional<Scenario> changed(const Scenario& base, const Change& change) const;
  /// Smaller along this input, and along those that an equation ties to it; the smallest first.
  std::vector<Scenario> below(const Scenario& shape, size_t input) const;
  double cost_of(const Scenario& scenario) const;
  bool has_reference() const { return reference_ != nullptr; }

  /// The estimate counts blocks and loops that a guard leaves idle. A run of a small shape shows
  /// how many those are.
  bool is_worth_measuring(const Scenario& shape, double most) const;
  void calibrate(const Run& run);

  /// Those that are `given`, or else the first block, its neighbours and the last. Empty if what
  /// they store depends on other blocks, or if they cost more than `most`.
  Blocks blocks_to_sample(const Scenario& shape, const Blocks& given, double most) const;

 private:
  Scenario for_reference(const Scenario& scenario) const;

  const verifier::Analysis& analysis_;
  const verifier::SymbolicKernel& symbolic_;
  const ir::Kernel& kernel_;
  std::unique_ptr<verifier::SymbolicKernel> reference_;
  std::unique_ptr<verifier::Analysis> reference_analysis_;
  /// Of one small shape: its estimate, and the share of that which a run did not need.
  double measured_steps_ = 0;
  double idle_share_ = 0;
};

}  // namespace croq::verdict
