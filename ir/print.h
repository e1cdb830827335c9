#pragma once

#include <string>
#include <string_view>

#include "ir/kernel.h"

namespace croq::ir {

/// The text of `croq ir`.
std::string to_string(const Kernel& kernel);

/// In the language's own syntax, so that a condition on dimensions can be pasted into an `assert`.
/// Casts that only widen an integer are left out.
std::string to_string(const Kernel& kernel, ExprId id);
std::string to_string(const Kernel& kernel, ViewId id);

std::string_view name_of(MathFunction function);
std::string_view name_of(Scope scope);
std::string_view name_of(Storage storage);

}  // namespace croq::ir
