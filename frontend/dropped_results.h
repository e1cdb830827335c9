#pragma once

#include "frontend/reporter.h"
#include "ir/kernel.h"

namespace croq::frontend {

/// Reports the tensors that a kernel computes and its caller never sees. `lacks_return` says that
/// it is declared `auto` and has no `return`.
void report_dropped_results(const ir::Kernel& kernel, bool lacks_return, Reporter& reporter);

}  // namespace croq::frontend
