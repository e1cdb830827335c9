#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "difftest/job.h"
#include "support/cancellation.h"

namespace croq::difftest {

/// How many cases are timed again.
constexpr size_t kFinalists = 8;
constexpr int kDefaultLaunches = 4;
constexpr int kDefaultLaunchSeconds = 10;

struct RunSettings {
  /// How often each case is launched and checked.
  int launches = kDefaultLaunches;
  double launch_seconds = kDefaultLaunchSeconds;
  /// For compiling.
  int jobs = 1;
  /// If several cases are timed, time the fastest again in turns, so that drift in the device's
  /// clock falls on all alike.
  bool time_again = true;
  /// What has not started by then is `NotRun`.
  Cancellation cancellation;
  /// Told what is being done, from any thread.
  std::function<void(std::string)> progress;
  /// Told each unit's results as soon as they are all there, before any further rounds of timing.
  std::function<void(size_t unit, const UnitResults&)> finished;
};

/// From `--launches` and `--launch-timeout`, which may be empty. Throws `UsageError`.
RunSettings parse_run_settings(std::string_view launches, std::string_view seconds);

/// The path of `croq-gpu`. Throws `UsageError` if it is neither beside this program nor in `PATH`.
std::string find_runner();

/// The name of the device that would run a backend's code. Throws `UsageError` if there is none.
std::string probe_device(std::string_view backend, std::string_view arch);

/// Compiles what is still source, then runs every case in a worker process, whatever becomes of the
/// others. Throws `UsageError` if a tool or the device is missing.
std::vector<UnitResults> run_units(std::span<const Unit> units, const RunSettings& settings);

}  // namespace croq::difftest
