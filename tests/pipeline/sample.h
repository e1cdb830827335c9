#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/report.h"

namespace croq::pipeline {

/// A mistake that the generator can plant.
struct Fault {
  enum class Sign {
    /// A run at the trigger reports it.
    Finding,
    /// A run at the trigger reaches the step limit.
    EndlessRun,
    /// A run reports it, or the kernel is refused by a rule of the hardware or the language.
    FindingOrRefusal,
  };

  std::string name;
  /// It breaks at least one of these. The first is the one that it is counted under.
  std::vector<Property> breaks;
  Sign sign = Sign::Finding;
};

/// A generated kernel, and what is known of it by construction.
struct Sample {
  uint64_t seed = 0;
  /// The kernel's signature is its first line.
  std::string source;
  /// None if the kernel is right for every shape and input that its asserts allow.
  std::optional<Fault> fault;
  /// Where the fault shows. A clean kernel takes its rare branches here.
  Scenario trigger;
  /// Small shapes, with other data and schedules. The first enters every branch but the rare ones.
  std::vector<Scenario> others;
  /// The names of what it is made of.
  std::vector<std::string> parts;
};

/// The same seed gives the same kernel on every machine. About half have one fault.
Sample generate(uint64_t seed);

}  // namespace croq::pipeline
