#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/build.h"
#include "api/tune/tuner.h"
#include "tune/search.h"

namespace croq::api {

/// One file in one setting, and a space of values for its macros: what gives a candidate its key,
/// and tells which of a tree's candidates belong to a search.
class Study {
 public:
  /// Throws `UsageError` if the file has no such macro.
  Study(const LoadedFile& file, const Options& options, tune::Space space);

  const tune::Space& space() const { return space_; }
  const std::string& setting() const { return setting_; }

  /// The file as it is written.
  Entrant start() const;
  Entrant at(const tune::Point& point, int64_t parent) const;
  /// An edited `.co` file, or edited native source that stands in for `parent`.
  Entrant edit(const tune::Candidate& parent, const tune::Texts& parent_texts, tune::Level level,
               std::string text) const;

  /// Where it lies in the space, if it does.
  std::optional<tune::Point> point_of(const tune::Candidate& candidate) const;
  /// The start, then the candidates that lie in the space.
  std::vector<tune::Candidate> members(const tune::Tree& tree) const;

 private:
  Entrant entrant(tune::Parameters parameters, int64_t parent) const;
  /// Those that differ from the file's own.
  tune::Parameters changes(tune::Parameters parameters) const;

  std::string text_;
  tune::Space space_;
  std::string setting_;
  std::string origin_;
  /// The values that the file gives to the space's macros, as far as they are known.
  tune::Parameters defaults_;
};

/// For each shape that the file has been tuned at with these options, its best macro values.
std::vector<Variant> best_variants(const tune::Tree& tree, const LoadedFile& file,
                                   const Options& options);

}  // namespace croq::api
