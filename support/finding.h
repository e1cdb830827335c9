#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/heat_map.h"
#include "support/scenario.h"
#include "support/source.h"

namespace croq {

enum class Severity { Note, Warning, Error };

enum class FindingClass {
  Race,
  Deadlock,
  Barrier,
  Bounds,
  Divisibility,
  Overflow,
  Uninit,
  Assert,
  Hardware,
  Language,
  Unsupported,
  Portability,
  Performance,
  Mismatch,
  Value,
};

/// A kind of finding. All are listed under `support/codes/`; their names never change.
struct Code {
  std::string_view name;
  FindingClass finding_class;
  /// The usual severity. A fault that needs a special shape or input is lowered to a warning.
  Severity severity;
  /// What it means and what to do, for `croq explain`.
  std::string_view explanation;
};

/// A second place that helps to understand a finding.
struct Related {
  Location location;
  std::string message;
};

/// Replaces a range of a file. An empty range inserts.
struct TextEdit {
  FileId file;
  TextRange range;
  std::string replacement;
};

/// A change to the source that removes a finding. Its edits do not overlap.
struct Fix {
  std::string description;
  std::vector<TextEdit> edits;
  /// Whether the changed kernel was verified again, and the fault was gone.
  bool verified = false;
};

struct Finding {
  Finding(const Code& kind, Location where, std::string what)
      : code(&kind), severity(kind.severity), location(where), message(std::move(what)) {}

  const Code* code;
  Severity severity;
  Location location;
  std::string message;
  /// Shown under the finding's own source line: who did it, and when.
  std::string label;
  std::vector<Related> related;
  std::string hint;
  std::vector<Fix> fixes;
  std::string kernel;
  /// Whether a run showed it; `scenario` is then that run.
  bool confirmed = false;
  Scenario scenario;
  /// Whether no smaller shape was found to fail.
  bool smallest = false;
  std::string replay;
  /// Where the wrong elements lie, for a finding about values.
  std::vector<HeatMap> wrong_elements;
};

using Findings = std::vector<Finding>;

std::string_view name_of(Severity severity);
std::string_view name_of(FindingClass finding_class);

bool has_errors(const Findings& findings);

/// Every code, sorted by name.
std::vector<const Code*> all_codes();
/// Null if there is no such code.
const Code* find_code(std::string_view name);

}  // namespace croq
