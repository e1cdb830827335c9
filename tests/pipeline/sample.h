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
    /// A run at the trigger reports it, with one of the first few seeds.
    UnderSomeSeed,
    /// It needs an interleaving that runs may never try, so only a proof is held against it.
    MayNeverShow,
  };

  std::string name;
  /// It breaks at least one of these. The first is the one that it is counted under.
  std::vector<Property> breaks;
  Sign sign = Sign::Finding;

  bool depends_on_schedule() const { return sign >= Sign::UnderSomeSeed; }
};

/// A generated kernel, and what is known of it by construction.
struct Sample {
  uint64_t seed = 0;
  /// The kernel's signature is one line, and only its C++ and its contract come before it.
  std::string source;
  /// None if the kernel is right for every shape and input that its asserts allow.
  std::optional<Fault> fault;
  /// Where the fault shows. A clean kernel takes its rare branches here.
  Scenario trigger;
  /// Small shapes, with other data and schedules. The first enters every branch but the rare ones.
  std::vector<Scenario> others;
  /// The names of what it is made of.
  std::vector<std::string> parts;
  /// Whether it ends only on a GPU that starts lower blocks first.
  bool assumes_order = false;
};

enum class Family {
  /// Only barriers and the ends of launches order its blocks.
  General,
  /// Its blocks order one another with fences, flags and tickets.
  OrderedBlocks,
  /// As the first, but its threads call C++.
  Calls,
  /// It has an `ensures`, and its fault is a wrong value at a large shape.
  Values,
};

/// The same seed gives the same kernel on every machine. Half or a little more have one fault.
Sample generate(Family family, uint64_t seed);

}  // namespace croq::pipeline
