#pragma once

#include "codegen/print/platform.h"

/// Inline PTX for the instructions that come in too many shapes for a header.
namespace croq::codegen::cuda {

Instruction mma_instruction(const MmaForm& form);
Instruction tma_instruction(const TmaForm& form);

}  // namespace croq::codegen::cuda
