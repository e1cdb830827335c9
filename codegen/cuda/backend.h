#pragma once

#include "codegen/codegen.h"

namespace croq::codegen::cuda {

const Backend& backend();

}  // namespace croq::codegen::cuda
