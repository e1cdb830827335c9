#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "support/finding.h"

namespace croq {

enum class Property { Bounds, Divisibility, Barrier, Deadlock, Race, Uninit };
constexpr std::array kProperties = {Property::Bounds,   Property::Divisibility, Property::Barrier,
                                    Property::Deadlock, Property::Race,         Property::Uninit};

enum class Verdict { Unknown, Proved, Tested, Failed };

std::string_view name_of(Property property);
std::string_view name_of(Verdict verdict);
/// The property that a finding of this class breaks. Overflows and asserts count under bounds.
std::optional<Property> property_of(FindingClass finding_class);

struct Outcome {
  Verdict verdict = Verdict::Unknown;
  /// Why it is only `Tested`, or `Unknown`.
  std::string reason;
};

/// Where in a tensor some elements lie. The tensor is seen as a matrix with its last axis across,
/// and cut into at most `kMaxSide` cells each way.
struct HeatMap {
  static constexpr int64_t kMaxSide = 128;

  HeatMap(std::string name, std::vector<int64_t> extents);
  /// Counts the element of this row-major number.
  void add(int64_t element);

  std::string tensor;
  std::vector<int64_t> shape;
  /// The cells, and the elements that one spans.
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t cell_height = 1;
  int64_t cell_width = 1;
  /// By cell, row by row.
  std::vector<int64_t> counts;
};

/// The comparison of generated code with the interpreter on one scenario.
struct Comparison {
  Scenario scenario;
  bool agrees = false;
  std::string detail;
  /// The edited source that ran in place of the generated one, if any.
  std::string native;
  std::string device;
  /// Whether all bits were equal, whatever was allowed.
  bool identical = false;
  /// The time of a call; 0 if it was not timed.
  double milliseconds = 0;
  /// One for each tensor that differs.
  std::vector<HeatMap> mismatches;
};

struct KernelReport {
  std::string name;
  /// In the order of `kProperties`. Absent when the command judges no properties.
  std::optional<std::array<Outcome, kProperties.size()>> outcomes;
  /// Inferred conditions, in the language's syntax, under which the proofs hold.
  std::vector<std::string> requirements;
  /// The runs that `Tested` rests on.
  std::vector<Scenario> runs;
  std::vector<Comparison> comparisons;
};

struct FileReport {
  std::string path;
  Sources sources;
  std::vector<KernelReport> kernels;
  Findings findings;
};

}  // namespace croq
