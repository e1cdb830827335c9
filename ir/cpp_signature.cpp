#include "ir/cpp_signature.h"

#include <fmt/core.h>

namespace croq::ir {
namespace {

std::string parameter_type(const Kernel& kernel, const Parameter& parameter) {
  switch (parameter.kind) {
    case ParameterKind::Scalar: return cpp_type(kernel[parameter.variable].type);
    case ParameterKind::Stream: return "cudaStream_t";
    case ParameterKind::Tensor: break;
  }
  const Buffer& buffer = kernel[parameter.buffer];
  return fmt::format("const ::choreo::spanned_view<{}, {}>&", cpp_type(buffer.type),
                     buffer.shape.size());
}

}  // namespace

std::string cpp_type(Type type) {
  return type == Type::Bool ? "bool" : fmt::format("::choreo::{}", name_of(type));
}

std::string cpp_result_type(const Kernel& kernel) {
  if (!kernel.result) return "void";
  std::string element = cpp_type(kernel.result->type);
  if (kernel.result->rank == 0) return element;
  return fmt::format("::choreo::spanned_data<{}, {}>", element, kernel.result->rank);
}

std::string cpp_signature(const Kernel& kernel, std::string_view prefix) {
  std::string parameters;
  for (const Parameter& parameter : kernel.parameters) {
    parameters += fmt::format("{}{} {}{}", parameters.empty() ? "" : ", ",
                              parameter_type(kernel, parameter), prefix, parameter.name);
  }
  return fmt::format("{} {}({})", cpp_result_type(kernel), kernel.name, parameters);
}

std::string cpp_string(std::string_view text) {
  std::string literal = "\"";
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte < ' ' || byte > '~') {
      literal += fmt::format("\\{:03o}", byte);
      continue;
    }
    // A question mark could begin a trigraph.
    if (byte == '"' || byte == '\\' || byte == '?') literal += '\\';
    literal += character;
  }
  return literal + '"';
}

}  // namespace croq::ir
