#pragma once

#include <memory>
#include <string_view>

#include "debugger/expression/term.h"

namespace croq::debugger {

/// Gives the names their meaning at the viewpoint's instruction, and lowers the expression. Throws
/// `UsageError` for a name or a type that does not fit.
std::shared_ptr<const Translation> translate(const frontend::ast::Expr& expr,
                                             const Viewpoint& viewpoint);

/// Whether a name has a meaning in every kernel, as `$thread` and `_` do.
bool is_predefined(std::string_view name);

}  // namespace croq::debugger
