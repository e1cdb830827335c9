#pragma once

#include <string>
#include <string_view>

#include "interp/tensor.h"

/// NumPy's `.npy` format. It lacks most narrow types, so those are written as `float32`, and read
/// from any float array or as raw codes from an integer or void array of their size.
namespace croq::interp {

/// Accepts either byte order and either layout. `name` is for messages. A void element is read as
/// an unsigned integer. Throws `UsageError`.
Tensor parse_npy(std::string_view bytes, const std::string& name);
Tensor read_npy(const std::string& path);

std::string to_npy(const Tensor& tensor);

/// Such as "float32", for the type that `to_npy` writes.
std::string numpy_name(ir::Type type);

/// Whether an array of this type holds the codes of a narrow float type.
bool holds_codes_of(ir::Type array, ir::Type type);

/// The array as a tensor of `type`. Throws `UsageError`, with a message about `what`, if the
/// array's type does not stand for that.
Tensor as_type(Tensor array, ir::Type type, const std::string& what);

}  // namespace croq::interp
