#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/load.h"
#include "difftest/pack.h"
#include "difftest/prepare.h"
#include "difftest/runner/supervisor.h"
#include "tune/tree.h"

namespace croq::api {

class Baseline;

/// A candidate that the tree may not know yet.
struct Entrant {
  tune::Candidate candidate;
  tune::Texts texts;
};

enum class Timing : uint8_t {
  Once,
  /// The fastest are timed again in turns, so that drift in the device's clock falls on all alike.
  InTurns,
};

/// Takes candidates through their stages, and records each outcome in the tree as it is known.
class Tuner {
 public:
  /// `start` is the file as it is written, which says what the others must compute.
  Tuner(std::string path, Entrant start, const Options& options, tune::Tree& tree,
        difftest::RunSettings settings, std::optional<double> tolerance);
  ~Tuner();

  /// Verifies those that the tree does not know, or whose values it has not judged by this file,
  /// and returns all as it records them.
  std::vector<tune::Candidate> admit(std::span<const Entrant> entrants);

  /// The jobs of verified candidates. One that cannot be made into a job is dropped.
  std::vector<difftest::Unit> prepare(std::span<const tune::Candidate> candidates);
  /// Checks and times them on this machine's device.
  void measure(std::span<const tune::Candidate> candidates, Timing timing);

 private:
  Options options_for(const tune::Candidate& candidate, size_t sharers) const;
  bool needs_verdict(const std::optional<tune::Candidate>& recorded) const;
  Baseline& baseline();
  void verify(tune::Candidate& candidate, const tune::Texts& texts, size_t sharers);
  std::optional<difftest::Unit> make_unit(tune::Candidate& candidate, const tune::Texts& texts,
                                          size_t sharers);
  void show(std::string_view stage, size_t done, size_t total);

  std::string path_;
  Entrant start_;
  std::once_flag loaded_;
  std::unique_ptr<Baseline> baseline_;
  const Options& options_;
  tune::Tree& tree_;
  difftest::RunSettings settings_;
  std::optional<double> tolerance_;
  /// Empty until something is measured.
  std::string device_;
  /// Guards the tree and the stimuli.
  std::mutex mutex_;
  /// The large inputs are drawn once, and kept by the signature and the contract of the kernels
  /// that take them.
  std::map<std::string, difftest::Stimulus> stimuli_;
};

/// Stores what a runner found. False if the tree has no such candidate.
bool record_measurement(tune::Tree& tree, const difftest::Measurement& measurement);

}  // namespace croq::api
