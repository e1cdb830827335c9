#pragma once

#include <vector>

#include "difftest/prepare.h"

/// Checking a shape that is too large to interpret whole.
namespace croq::difftest {

/// The first and last blocks of the kernel's grid. None unless what they write is final whatever
/// the others do, which takes a single launch with no atomics on global memory.
std::vector<std::vector<int64_t>> sample_blocks(const ir::Kernel& kernel, const Scenario& scenario);

/// A case that expects nothing of the results: it shows only stray writes, faults and hangs.
Case unchecked_case(const ir::Kernel& kernel, const Stimulus& stimulus);

}  // namespace croq::difftest
