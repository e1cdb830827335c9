#pragma once

#include "codegen/codegen.h"

namespace croq::codegen {

/// The kernel, beginning with a check of each `requires` that no statement of its own checks in
/// time. Those that read a tensor are checked only at `RuntimeChecks::All`. It comes before
/// `optimise`. Throws `UsageError` for a clause that generated code cannot check.
ir::Kernel with_contract_checks(ir::Kernel kernel, const ir::Target& target, RuntimeChecks checks);

}  // namespace croq::codegen
