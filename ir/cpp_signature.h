#pragma once

#include <string>
#include <string_view>

#include "ir/kernel.h"

/// How a kernel looks to the C++ around it, in the types of `runtime/include/croq/tensors.h`.
namespace croq::ir {

/// Such as `::choreo::f16`, or `bool`.
std::string cpp_type(Type type);

/// A `spanned_data`, a scalar type or `void`.
std::string cpp_result_type(const Kernel& kernel);

/// The declarator of the kernel's function, on one line. Each parameter is named `prefix` followed
/// by its own name, which by itself may be a keyword of C++.
std::string cpp_signature(const Kernel& kernel, std::string_view prefix);

/// A C++ string literal that holds these bytes.
std::string cpp_string(std::string_view text);

}  // namespace croq::ir
