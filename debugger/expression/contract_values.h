#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/expression/value.h"
#include "ir/contract.h"

/// What the kernel's contract says in the run that is being debugged. Outputs have their present
/// contents. Each function throws `UsageError` where there is no such value.
namespace croq::debugger {

/// None if the contract has no `let` of this name.
ir::DefinitionId find_definition(const ir::Kernel& kernel, std::string_view name);
/// `F64`, `S64` or `Bool`.
ir::Type type_of_definition(const ir::Kernel& kernel, ir::DefinitionId id);
Number value_of_definition(Execution& execution, ir::DefinitionId id,
                           const std::vector<int64_t>& indices);

/// An element of a tensor parameter as it was at entry.
Number old_value(Execution& execution, size_t parameter, const std::vector<int64_t>& index);

/// " (the contract expects 1.5)" for one element of an output for which an `ensures` is an
/// equation. Otherwise it is empty; it never throws.
std::string expectation_of(const Value& value, Execution& execution);

}  // namespace croq::debugger
