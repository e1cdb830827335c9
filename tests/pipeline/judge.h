#pragma once

#include <string>
#include <vector>

#include "tests/pipeline/product.h"
#include "tests/pipeline/sample.h"

namespace croq::pipeline {

enum class Outcome {
  // Of a clean kernel.
  Proved,
  Tested,
  CleanIncomplete,
  // Of a planted fault.
  Found,
  Incomplete,
  Missed,
  // These fail the test.
  FalseProof,
  FalseAlarm,
  /// A run contradicts the generator, so one of the two is wrong.
  WrongLabel,
  WrongCode,
  Crash,
};

std::string_view name_of(Outcome outcome);
inline bool is_defect(Outcome outcome) { return outcome >= Outcome::FalseProof; }

struct Judgement {
  Outcome outcome = Outcome::Crash;
  std::string detail;
  int runs = 0;
  /// Whether compiled code was compared with the interpreter.
  bool compared = false;
};

/// Holds the verdict against the sample's label and against whole runs. With `compile`, a clean
/// kernel is also built for the CPU and compared with the interpreter.
Judgement judge(const Sample& sample, const Product& product, bool compile);

/// The source, with comments that give its label and the command that shows its fault.
std::string labelled_source(const Sample& sample);

}  // namespace croq::pipeline
