#pragma once

#include <cmath>
#include <deque>
#include <optional>

#include "driver/options.h"
#include "interp/run.h"
#include "verifier/scenarios.h"

namespace croq::driver {

/// Why a scenario is run.
enum class Purpose : uint8_t {
  /// The typical shape. A limit that it reaches is reported.
  Main,
  /// A counterexample from the solver.
  Witness,
  /// A search, a cross-check or a smaller case.
  Probe,
};

struct Run {
  Scenario scenario;
  Purpose purpose = Purpose::Probe;
  Findings findings;
  /// It came to its end, or to a fault of the kernel that ends it.
  bool conclusive = false;
};

/// Runs a kernel for its findings alone, and remembers every run.
class Runner {
 public:
  Runner(const ir::Kernel& kernel, const Options& options, interp::DeviceCode* device_code);

  /// What the options give, with the dimensions that their files imply.
  const Scenario& given() const { return given_; }
  bool is_given(const std::string& parameter) const;

  /// Lays what was given over the scenario, and runs it unless it has already. A large grid runs
  /// only the scenario's `blocks`, or a sample. Null if even that is too much for the purpose.
  const Run* run(const verifier::Analysis& analysis, Scenario scenario, Purpose purpose);
  /// Runs it as it is.
  const Run* run_exactly(const Scenario& scenario, Purpose purpose,
                         double estimated_steps = INFINITY);

  /// Runs it with real arithmetic, and reports the elements of an output parameter that keep the
  /// bits they had. `add` makes that one of the runs.
  std::optional<Run> look_for_unwritten(const Scenario& scenario, ir::BufferId output) const;
  void add(Run run) { runs_.push_back(std::move(run)); }

  const std::deque<Run>& runs() const { return runs_; }

 private:
  int64_t step_limit(Purpose purpose, double estimated_steps) const;
  interp::RunResult execute(const Scenario& scenario, int64_t step_limit) const;

  const ir::Kernel& kernel_;
  const Options& options_;
  interp::DeviceCode* device_code_;
  Scenario given_;
  std::deque<Run> runs_;
  double probe_steps_ = 0;
};

}  // namespace croq::driver
