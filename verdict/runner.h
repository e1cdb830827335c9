#pragma once

#include <cmath>
#include <deque>
#include <memory>
#include <optional>

#include "interp/run.h"
#include "verdict/contract_search.h"
#include "verdict/options.h"
#include "verdict/precondition_search.h"
#include "verifier/scenarios.h"

namespace croq::verdict {

/// Why a scenario is run.
enum class Purpose : uint8_t {
  /// The typical shape, of a kernel that is not proved.
  Main,
  /// The typical shape, against a whole proof. Its beginning will do.
  CrossCheck,
  /// A counterexample from the solver.
  Witness,
  /// A search or a smaller case.
  Probe,
};

enum class Grid : uint8_t {
  /// Of a large grid, only the scenario's `blocks`, or else a sample.
  Sampled,
  Whole,
};

struct Run {
  bool is_partial() const { return !scenario.blocks.empty(); }

  Scenario scenario;
  Purpose purpose = Purpose::Probe;
  /// A limit that it reached is among them only for the main run.
  Findings findings;
  /// It came to its end, or to a fault of the kernel that ends it.
  bool conclusive = false;
  int64_t steps = 0;
  int64_t overhead = 0;
  /// The limit at which it was stopped.
  std::optional<Finding> limit;
  /// See `interp::RunResult` and `interp::RunOptions`.
  bool excused_stores = false;
  bool needs_start_order = false;
  std::optional<interp::Element> never_written;
};

/// Runs a kernel for its findings alone, and remembers every run.
class Runner {
 public:
  Runner(const ir::Kernel& kernel, const Options& options);

  /// What the options give, with the dimensions that their tensors imply.
  const Scenario& given() const { return given_; }
  bool is_given(const std::string& parameter) const;

  /// Lays what was given over the scenario, and makes it satisfy the asserts and the
  /// contract if it can.
  std::optional<Scenario> complete(const verifier::Analysis& analysis, Scenario scenario);
  /// Completes the scenario, and runs it unless it has already. Null if it is too much for the
  /// purpose, or breaks an assert.
  const Run* run(const verifier::Analysis& analysis, const Scenario& scenario, Purpose purpose,
                 Grid grid = Grid::Sampled);
  /// Runs it as it is.
  const Run* run_exactly(const Scenario& scenario, Purpose purpose,
                         double estimated_steps = INFINITY);
  /// Makes a partial run again, knowing that the blocks left out do not write this element.
  const Run* run_without(const Run& partial, interp::Element never_written);

  /// Runs it with real arithmetic, and reports the elements of an output parameter that keep the
  /// bits they had. `add` makes that one of the runs.
  std::optional<Run> look_for_unwritten(const Scenario& scenario, ir::BufferId output) const;
  void add(Run run) { runs_.push_back(std::move(run)); }

  const std::deque<Run>& runs() const { return runs_; }
  /// An assert or a clause for which no satisfying input was found.
  std::optional<Location> unmet_assert() const;
  ContractSearch& contract() { return *contract_; }

  /// Shapes that Croq chooses are often huge, so too long a grid counts only once this is set.
  bool reports_grid_limits = false;

 private:
  interp::RunOptions run_options(const Scenario& scenario) const;
  int64_t step_limit(Purpose purpose, double estimated_steps) const;
  const Run* execute(Run run, int64_t step_limit);

  const ir::Kernel& kernel_;
  const Options& options_;
  Scenario given_;
  std::shared_ptr<PreconditionSearch> preconditions_;
  std::shared_ptr<ContractSearch> contract_;
  std::deque<Run> runs_;
  double probe_steps_ = 0;
  /// What an estimated step cost in the main run.
  double step_cost_ = 1;
  /// For the last scenario whose work was estimated.
  int64_t side_step_limit_;
  int64_t beginning_limit_ = 0;
};

}  // namespace croq::verdict
