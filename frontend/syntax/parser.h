#pragma once

#include "frontend/lex/token.h"
#include "frontend/reporter.h"
#include "frontend/syntax/ast.h"

namespace croq::frontend {

/// Parses one `__co__` function. After a mistake it goes on at the next statement, so the tree is
/// whole only if no error was reported.
ast::Kernel parse_kernel(const Tokens& tokens, Reporter& reporter,
                         const Cancellation& cancellation);

}  // namespace croq::frontend
