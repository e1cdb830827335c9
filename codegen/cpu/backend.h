#pragma once

#include "codegen/codegen.h"

namespace croq::codegen::cpu {

const Backend& backend();

}  // namespace croq::codegen::cpu
