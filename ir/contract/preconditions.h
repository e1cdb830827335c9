#pragma once

#include "ir/contract.h"

namespace croq::ir {

/// Puts a precondition at the start of the body for each part of a `requires` that is about
/// dimensions and scalars alone, so that every reader treats it as it treats an `assert`.
void add_preconditions(Kernel& kernel);

}  // namespace croq::ir
