#pragma once

#include <optional>
#include <span>

#include "frontend/lex/token.h"

namespace croq::frontend {

/// The value of an expanded `#if` condition, with C's precedence. A remaining name, or a call of
/// one, counts as 0. Absent if the condition is malformed or divides by zero.
std::optional<int64_t> evaluate_condition(std::span<const Token> tokens);

}  // namespace croq::frontend
