#pragma once

#include <optional>
#include <string>

#include "codegen/codegen.h"
#include "frontend/frontend.h"
#include "interp/inputs.h"
#include "support/progress.h"

namespace croq::api {

/// What every request has in common. The defaults are those of the command line, but for `jobs`.
struct Options {
  /// Its `files` also gives the text of the file that is loaded. Its `cancellation` is not read.
  frontend::Options frontend;
  interp::GivenInputs inputs;

  /// `cuda`, `hip` or `cpu`. It must suit `frontend.target`.
  std::string backend = "cuda";
  codegen::RuntimeChecks runtime_checks = codegen::RuntimeChecks::Entry;
  /// The interpreter's MMAs sum in plain `f32`.
  bool fast_numerics = false;
  /// Generated code may use approximate instructions.
  bool fast_math = false;
  int jobs = 1;
  /// For one block. None means the interpreter's own.
  std::optional<int64_t> step_limit;

  /// What counts as a pass: with these, a warning fails and `tested` is incomplete.
  bool strict = false;
  bool require_proof = false;

  /// When it is due, proofs and runs end with an incomplete report. Work that has no partial
  /// result, such as loading and building, throws `Cancelled`.
  Cancellation cancellation;
  Progress progress = ignore_progress;
};

}  // namespace croq::api
