#pragma once

#include <cstdint>
#include <string>

#include "ir/target.h"

/// Random kernels that are valid and free of faults at every shape that their asserts allow. Any
/// finding on one, and any difference between two ways of running it, is a defect of the toolchain.
namespace croq::difftest {

/// The text of one kernel, named `<family>_<seed>`. It depends on the arguments alone.
std::string generate_kernel(uint64_t seed, const ir::Target& target);

}  // namespace croq::difftest
