#pragma once

#include "codegen/print/function.h"

namespace croq::codegen {

void print_mma(Function& function, ir::StmtId id);

/// Fills the fragment `to` with the metadata words of a sparse MMA, from `source` in memory.
void print_metadata_load(Function& function, ir::StmtId mma, ir::ViewId source,
                         const std::string& to);

}  // namespace croq::codegen
