#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "interp/prepare/program.h"

namespace croq::interp {

/// Which registers a block must set up, so that its cost does not grow with the other launches.
struct RegisterOwners {
  RegisterOwners(const ir::Kernel& kernel, const Program& program);

  /// For each launch, those that it defines and that nothing outside it mentions.
  std::map<const ir::Launch*, std::vector<uint32_t>> own;
  /// All others.
  std::vector<uint32_t> common;
};

}  // namespace croq::interp
