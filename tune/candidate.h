#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tune/space.h"

namespace croq::tune {

enum class Level : uint8_t { Co, Native };

enum class Standing : uint8_t {
  /// It never reached a device: the frontend, the verifier or the backend turned it down.
  Dropped,
  /// It passed on the CPU and has not run yet.
  Verified,
  /// It ran, and was wrong, hung or crashed; or it did not compile.
  Failed,
  /// It agreed with the interpreter and has a time.
  Timed,
};

std::string_view name_of(Level level);
std::string_view name_of(Standing standing);

struct Candidate {
  /// Counts from 1, in the order of recording.
  int64_t id = 0;
  /// Stands for all that makes it what it is, so that it is never tried twice.
  std::string key;
  /// 0 for a root.
  int64_t parent = 0;
  Level level = Level::Co;
  Parameters parameters;
  /// The kernel, target and shape. Times can be compared only within one setting.
  std::string setting;
  /// A hash of the `.co` file, and its headers, that is its source or its oracle.
  std::string origin;
  std::string note;

  Standing standing = Standing::Verified;
  /// Why it was dropped or failed: a finding's code, and a sentence.
  std::string code;
  std::string reason;
  double milliseconds = 0;
  std::string device;

  /// The `origin` of the file as written when its values were judged. Empty if they never were, as
  /// in a tree that an earlier release wrote.
  std::string judged_by;
  /// What its values were found to agree with. Empty unless they did.
  std::string values;

  /// Whether it may be crowned.
  bool is_contender() const { return standing == Standing::Timed && !values.empty(); }
};

/// A candidate's texts. `native` is empty at the `.co` level.
struct Texts {
  std::string co;
  std::string native;
};

}  // namespace croq::tune
