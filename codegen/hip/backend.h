#pragma once

#include "codegen/codegen.h"

namespace croq::codegen::hip {

const Backend& backend();

/// Whether `HIP_PLATFORM=nvidia` asks for HIP source to be built for an NVIDIA GPU.
bool runs_on_nvidia();

}  // namespace croq::codegen::hip
