#pragma once

#include <string>
#include <vector>

#include "ir/kernel.h"

namespace croq::ir {

/// Describes each way in which the kernel breaks the rules stated in this folder's headers. A
/// non-empty answer is a defect of whatever built it, never of the author's program.
std::vector<std::string> validate(const Kernel& kernel);

}  // namespace croq::ir
