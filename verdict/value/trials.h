#pragma once

#include <vector>

#include "verdict/runner.h"
#include "verdict/value/shapes.h"

namespace croq::verdict {

/// One scenario on which values are checked.
struct Trial {
  Scenario scenario;
  /// Whether the formula is checked, and the rounding.
  bool checks_formula = true;
  bool checks_rounding = false;
  /// Whether its floats are far from any that a caller is likely to pass.
  bool is_extreme = false;
  /// See `Tolerance`.
  bool is_thorough = false;
  /// Whether the solver has shown that the fault it looks for needs no smaller shape.
  bool is_smallest = false;
};

/// Picks the shapes and the data on which a kernel's values are checked, within a fixed amount of
/// work.
class TrialPlanner {
 public:
  TrialPlanner(const verifier::Analysis& analysis, Runner& runner, const Options& options);

  /// Most telling first. Empty if even the smallest shape is too large.
  std::vector<Trial> plan(const Scenario& typical);
  /// The same data at another shape. None if the contract or the reference rules it out, or if it
  /// is too large.
  std::optional<Trial> at_shape(Trial trial, const Scenario& shape);

  /// A case that the solver found. None if it would cost more than `most`.
  std::optional<Trial> for_witness(const Scenario& witness, double most);

  const ShapeSpace& shapes() const { return shapes_; }

 private:
  using Change = ShapeSpace::Change;

  /// The regular shapes that the others are made from.
  struct Bases {
    Scenario typical;
    /// One tile along each dimension that has tiles, and 2 along the others.
    Scenario small;
    /// The same, with 1 along the others.
    Scenario least;
  };

  std::optional<Scenario> complete(const Scenario& scenario);
  bool add(Trial trial, double& funds, double most);
  bool add_sample(const Scenario& shape);
  std::vector<std::pair<ir::VariableId, ir::VariableId>> quotients() const;
  void add_parts_of(const Scenario& typical);
  void add_shapes(const Bases& bases);
  void vary_seeds(double& funds);
  void add_floats(const Scenario& shape);
  void add_long_reductions(const Scenario& least);

  const verifier::Analysis& analysis_;
  const verifier::SymbolicKernel& symbolic_;
  const ir::Kernel& kernel_;
  Runner& runner_;
  ShapeSpace shapes_;
  double funds_for_shapes_ = 0;
  std::vector<Trial> trials_;
};

}  // namespace croq::verdict
