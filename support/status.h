#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/report.h"

/// What keeps a report from passing. The exit status, JUnit and SARIF are all read from here.
namespace croq {

/// A command's status is the greatest of its parts'.
enum class Status { Passed, Incomplete, Failed, Refused };

Status status_of(const Finding& finding, bool strict);

/// A reason not to pass that is no finding: a comparison that differs, or a verdict too weak.
struct Shortfall {
  const Code* code;
  Status status;
  std::string message;
};

std::vector<Shortfall> shortfalls_of(const KernelReport& kernel, bool require_proof);

Status status_of(std::span<const FileReport> reports, bool strict, bool require_proof);

int exit_code(Status status);

}  // namespace croq
