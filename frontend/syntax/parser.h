#pragma once

#include "frontend/lex/token.h"
#include "frontend/reporter.h"
#include "frontend/syntax/ast.h"

namespace croq::frontend {

/// Parses one `__co__` function. A statement with a mistake is reported and becomes `Broken`, and
/// parsing goes on at its body or at the next statement.
ast::Kernel parse_kernel(const Tokens& tokens, Reporter& reporter,
                         const Cancellation& cancellation);

}  // namespace croq::frontend
