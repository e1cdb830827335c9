#pragma once

#include <string>
#include <vector>

#include "api/options.h"

namespace croq::api {

struct Ability {
  std::string name;
  std::string commands;
  bool works = true;
  /// What it works with, or what is missing.
  std::string detail;
};

/// What works on this machine, and what the rest lacks. It tries the compilers and the devices.
std::vector<Ability> find_abilities(const Options& options);

}  // namespace croq::api
