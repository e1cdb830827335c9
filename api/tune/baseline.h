#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "api/load.h"
#include "difftest/job.h"
#include "interp/device_code.h"
#include "verdict/values.h"

namespace croq::api {

/// The code of a candidate whose values could not be compared with anything.
constexpr std::string_view kNotCompared = "values-not-compared";

/// What became of a candidate's values.
struct ValueRuling {
  /// Empty if they pass.
  std::string code;
  /// Why not, or else what they agree with.
  std::string text;
};

/// The file as it is written. Its contract, or else its kernel, says what every candidate must
/// compute. Several threads may use it.
class Baseline {
 public:
  Baseline(const std::string& path, std::string_view text, const Options& options);

  /// Judges every other property of a candidate, and adds the findings to its report.
  static void verify_safety(LoadedFile& candidate, const Options& options);
  /// For a candidate that has passed that. `options` are those that it was loaded with, and
  /// `is_itself` says that it is the file as written, with its own macro values.
  ValueRuling judge(LoadedFile& candidate, const Options& options, bool is_itself);

  /// Holds the generated code of a candidate to the baseline's at the timed shape, as far as they
  /// must agree. `is_sound` says whether the baseline has passed its own checks.
  void add_peer(const LoadedFile& candidate, bool is_sound, difftest::Unit& unit);

 private:
  /// What takes long to learn, and only some searches need.
  struct Habits {
    /// The kernel with the entry checks that its generated code has.
    ir::Kernel guarded;
    /// What the check against its `ensures` found.
    Findings faults;
    /// Why its values are not to be trusted, or empty.
    std::string doubt;
  };

  /// A copy for one thread to work on.
  LoadedFile load() const;
  const Habits& habits();
  bool has_same_contract(const LoadedFile& candidate) const;
  bool goes_by_contract(const LoadedFile& candidate) const;
  /// Why the candidate's values cannot be held against the baseline's, if they cannot.
  std::optional<ValueRuling> why_no_reference(const LoadedFile& candidate);
  const difftest::Library* library();

  Options options_;
  LoadedFile file_;
  /// Null if it has an error.
  const ir::Kernel* kernel_;
  std::once_flag learnt_;
  Habits habits_;
  std::once_flag built_;
  std::optional<difftest::Library> library_;
};

}  // namespace croq::api
