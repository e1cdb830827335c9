#pragma once

#include "verifier/analysis.h"

/// A reference kernel, in the symbols of the kernel that is compared with it.
namespace croq::verifier {

/// Throws `TooComplex` if some dimension of the reference is no extent of a parameter.
Setting setting_for_reference(const Analysis& original, const ir::Kernel& reference);

/// Its asserts, and that its parameters have the shapes of the original's.
Term allowed_by_reference(const Analysis& original, const ir::Kernel& reference, const Flow& flow,
                          Setting setting);

}  // namespace croq::verifier
