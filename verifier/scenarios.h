#pragma once

#include <optional>
#include <set>
#include <vector>

#include "verifier/analysis.h"

/// Shapes and data to run. All satisfy the asserts and the analysis's requirements.
namespace croq::verifier {

/// A small regular shape that, as far as the asserts allow, has two blocks along each axis of each
/// grid, keeps every thread busy, runs every loop twice and goes twice round each ring. Absent if
/// the solver found no shape at all.
std::optional<Scenario> typical_scenario(const Analysis& analysis);
/// The same with several more blocks along each axis, if the asserts allow.
std::optional<Scenario> crowded_scenario(const Analysis& analysis);

/// Shapes around `typical`, most telling first: the smallest, ragged ones, unequal dimensions, and
/// each number of tiles up to a few more than a ring has slots.
std::vector<Scenario> scenarios_around(const Analysis& analysis, const Scenario& typical);

/// The shape with these values of the inputs, if it is allowed.
std::optional<Scenario> scenario_at(const Analysis& analysis, const Valuation& target);
/// The same, or else a near one that is no smaller.
std::optional<Scenario> scenario_near(const Analysis& analysis, const Valuation& target);

/// The allowed shape that is nearest to the scenario's with one input raised to `least`.
std::optional<Scenario> scenario_past(const Analysis& analysis, const Scenario& scenario,
                                      const Input& input, Wide least);

enum class Shapes : uint8_t { Any, Regular };

struct Witness {
  /// Its `blocks` are those involved.
  Scenario scenario;
  /// If the unproved obligation is about a read, the number of the element.
  int64_t element = 0;
};

/// The smallest case that the unproved obligation describes. It may not fail when run.
std::optional<Witness> witness_for(const Analysis& analysis, const UnprovedObligation& unproved,
                                   Shapes shapes);

/// For each branch that `typical` need not take, a small case that does.
std::vector<Scenario> scenarios_for_branches(const Analysis& analysis, const Scenario& typical);

/// Whether a launch before the read's own writes the witness's element. `Undecided` too if that
/// depends on data.
Answer is_written_earlier(const Analysis& analysis, const Access& read, const Witness& witness);

/// Shapes that differ from this one in one smaller dimension, smallest first.
std::vector<Scenario> scenarios_below(const SymbolicKernel& symbolic, const Scenario& scenario,
                                      size_t input);

/// The input tensors whose elements decide how often some loop runs.
std::set<const ir::Parameter*> loop_counts(const Analysis& analysis);

/// A rough measure of a run's cost.
struct Workload {
  /// In statements executed by one warp, or tiles of that cost.
  double steps = 0;
  /// The same, with a tile as one statement.
  double statements = 0;
  /// The elements of the largest input whose values matter.
  double data = 0;
  /// Of the launch that has the most.
  double blocks = 0;
  /// Of a cooperative launch; otherwise 0.
  double resident_threads = 0;
  /// Whether some launch can only be run whole.
  bool is_indivisible = false;
  /// Whether a run of some blocks may draw in others, for which they wait.
  bool orders_blocks = false;
  /// The first, a neighbour along each axis, and the last block of each grid.
  std::vector<std::vector<int64_t>> samples;
};

Workload workload_of(const Analysis& analysis, const Scenario& scenario);

}  // namespace croq::verifier
