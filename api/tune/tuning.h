#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "api/tune/study.h"

namespace croq::api {

constexpr size_t kDefaultBudget = 64;

/// When a search proposes no more candidates.
struct Budget {
  size_t candidates = kDefaultBudget;
  std::chrono::steady_clock::time_point end = std::chrono::steady_clock::time_point::max();
};

struct TuneOptions {
  /// Whether to check and time candidates on this machine's device.
  bool measure = true;
  difftest::RunSettings run;
  /// The relative error that floats may have.
  std::optional<double> tolerance;
};

/// A candidate that someone wrote.
struct EditedCandidate {
  /// The candidate that it was made from. None means the file as it is written.
  std::optional<int64_t> parent;
  tune::Level level = tune::Level::Co;
  std::string text;
  std::string note;
  /// The same text counts as a new candidate under each variant.
  std::string variant;
};

/// The search of one study, recorded in a tree. The study, the tree and the options must outlive
/// it.
class Tuning {
 public:
  Tuning(std::string path, const Study& study, tune::Tree& tree, const Options& options,
         const TuneOptions& how);

  /// Verifies the file as it is written, which must come first. False if that was cancelled.
  bool admit_start();
  /// Returns the start, then every candidate of the study's space that the tree knows.
  std::vector<tune::Candidate> search(const Budget& budget);
  /// Returns the parent and the edit.
  std::vector<tune::Candidate> record(const EditedCandidate& edited);
  /// The jobs that another machine must run to settle these candidates.
  std::vector<difftest::Unit> jobs_for(const std::vector<tune::Candidate>& candidates);

 private:
  /// Judges the values of those that were recorded without a check, or for another file.
  std::vector<tune::Candidate> review(const std::vector<tune::Candidate>& candidates);

  const Study& study_;
  tune::Tree& tree_;
  const Options& options_;
  bool measures_;
  Tuner tuner_;
};

/// Whether it has passed every stage that it has been through.
bool is_valid(const tune::Candidate& candidate);

/// Stores what a runner found, and returns the candidates of the first measurement's setting. The
/// tree must know them all, and there must be at least one.
std::vector<tune::Candidate> record_results(tune::Tree& tree,
                                            const std::vector<difftest::Measurement>& measurements);

}  // namespace croq::api
