#pragma once

#include "codegen/passes/transfers.h"
#include "ir/target.h"

/// The *stages* of a shared buffer are copies of it that the iterations of a loop use in turn.
namespace croq::codegen {

/// Zero if its shape is not fixed.
int64_t fixed_bytes(const ir::Kernel& kernel, ir::BufferId id);

/// How many stages of these buffers are worth their memory. It is 1 if none is.
int choose_stages(const PlainLaunch& launch, const ir::BufferSet& staged, int64_t most,
                  const ir::Target& target);

/// Gives the buffer an axis of stages, of which all its views then take this one.
void add_stages(Emitter& emit, ir::BufferId id, int stages, ir::ExprId stage);

}  // namespace croq::codegen
