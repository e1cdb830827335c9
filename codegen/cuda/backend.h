#pragma once

#include <optional>

#include "codegen/codegen.h"
#include "codegen/plan/plan.h"

namespace croq::codegen::cuda {

const Backend& backend();
Features features_of(const ir::Target& target);

/// `CROQ_NVCC`, or else the one under `CUDA_HOME`, on the path, or in the usual place.
std::optional<std::string> find_nvcc();

}  // namespace croq::codegen::cuda
