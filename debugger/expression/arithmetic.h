#pragma once

#include <span>
#include <string_view>

#include "debugger/expression/value.h"

/// The operations of typed expressions, in the interpreter's own arithmetic. A result carries the
/// worst mark of its operands. All throw `UsageError` for operands that do not fit.
namespace croq::debugger {

Number integer_number(int64_t value);
Number apply_operator(std::string_view symbol, const Number& left, const Number& right);
Number apply_operator(std::string_view symbol, const Number& operand);
/// `cdiv`, `min`, `max`, `isnan`, `isinf`, a type's name, or a math builtin with or without `__`.
Number apply_function(std::string_view name, std::span<const Number> arguments);

}  // namespace croq::debugger
