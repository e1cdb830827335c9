#include "codegen/print/entry_points.h"

#include "codegen/print/function.h"
#include "ir/cpp_signature.h"
#include "ir/print.h"
#include "ir/query.h"
#include "support/text.h"

namespace croq::codegen {
namespace {

using ir::ParameterKind;
using ir::Type;

/// The C type that carries a value, and the member of `croq_value` that holds it.
struct Carrier {
  std::string_view type;
  std::string_view member;
};

constexpr Carrier kTensor{"croq_tensor", "tensor"};

Carrier carrier_of(Type scalar) {
  return ir::is_float(scalar) ? Carrier{"double", "real"} : Carrier{"int64_t", "integer"};
}

Carrier carrier_of(const ir::Kernel& kernel, const ir::Parameter& parameter) {
  switch (parameter.kind) {
    case ParameterKind::Scalar: return carrier_of(kernel[parameter.variable].type);
    case ParameterKind::Stream: return {"void*", "stream"};
    case ParameterKind::Tensor: break;
  }
  return kTensor;
}

Carrier carrier_of(const ir::Result& result) {
  return result.rank > 0 ? kTensor : carrier_of(result.type);
}

/// `names` gets those of the kernel's own parameters.
std::string typed_declarator(const Entry& entry, std::vector<std::string>& names) {
  const ir::Kernel& kernel = *entry.kernel;
  Writer scope;
  for (const char* taken : {"context", "restrict", "returned", "status"}) scope.claim(taken);
  std::string parameters = "croq_context* context";
  for (const ir::Parameter& parameter : kernel.parameters) {
    parameters += fmt::format(", {} {}", carrier_of(kernel, parameter).type,
                              names.emplace_back(scope.claim(parameter.name)));
  }
  if (kernel.result) parameters += fmt::format(", {}* result", carrier_of(*kernel.result).type);
  return fmt::format("int32_t croq_run_{}({})", abi_name(entry), parameters);
}

std::string print_c_functions(const Entry& entry) {
  const ir::Kernel& kernel = *entry.kernel;
  const std::string name = abi_name(entry);
  std::vector<std::string> names;
  const std::string declarator = typed_declarator(entry, names);
  Writer body;
  body.line("croq_value arguments[{}], returned;", std::max<size_t>(names.size(), 1));
  for (size_t nth = 0; nth < names.size(); ++nth) {
    body.line("arguments[{}].{} = {};", nth, carrier_of(kernel, kernel.parameters[nth]).member,
              names[nth]);
  }
  body.line("const int32_t status = cq::run<croq_host_{}>(context, arguments, &returned);", name);
  if (kernel.result)
    body.line("if (status == CROQ_OK) *result = returned.{};", carrier_of(*kernel.result).member);
  body.line("return status;");
  return fmt::format("\nCROQ_EXPORT {} {{\n{}}}\n", declarator, body.text());
}

/// The initialiser of a `croq_parameter`.
std::string describe(const ir::Kernel& kernel, const ir::Parameter& parameter) {
  const std::string name = ir::cpp_string(parameter.name);
  if (parameter.kind == ParameterKind::Stream) return fmt::format("{{{}, CROQ_STREAM}}", name);
  if (parameter.kind == ParameterKind::Scalar) {
    return fmt::format("{{{}, CROQ_SCALAR, {}}}", name,
                       abi_type_name(kernel[parameter.variable].type));
  }
  const ir::Buffer& buffer = kernel[parameter.buffer];
  std::vector<std::string> extents;
  extents.reserve(buffer.shape.size());
  for (const ir::ExprId id : buffer.shape)
    extents.push_back(ir::cpp_string(ir::to_string(kernel, id)));
  return fmt::format("{{{}, CROQ_TENSOR, {}, {}, {}, {{{}}}}}", name, abi_type_name(buffer.type),
                     extents.size(), ir::written_buffers(kernel)[parameter.buffer.index()] ? 1 : 0,
                     joined(extents));
}

std::string describe(const std::optional<ir::Result>& result) {
  if (!result) return "{}";
  return fmt::format("{{\"result\", {}, {}, {}}}", result->rank > 0 ? "CROQ_TENSOR" : "CROQ_SCALAR",
                     abi_type_name(result->type), result->rank);
}

std::string print_library_v2(const Program& program) {
  std::string lists;
  std::string table;
  for (size_t nth = 0; nth < program.entries.size(); ++nth) {
    const ir::Kernel& kernel = *program.entries[nth].kernel;
    lists += fmt::format("  static const croq_parameter parameters{}[] = {{\n", nth);
    for (const ir::Parameter& parameter : kernel.parameters)
      lists += fmt::format("      {},\n", describe(kernel, parameter));
    lists += "      {}};\n";
    table += fmt::format(
        R"(      {{"{0}", {1}, parameters{2}, {3},
       [](croq_context* context, const croq_call_options* options, const croq_value* arguments, croq_value* result) {{
         return cq::run_strided<{4}>(croq_host_{0}, kernels[{2}], context, options, arguments, result);
       }}}},
)",
        abi_name(program.entries[nth]), kernel.parameters.size(), nth, describe(kernel.result),
        std::max<size_t>(kernel.parameters.size(), 1));
  }
  return fmt::format(R"(
CROQ_EXPORT __attribute__((weak)) const croq_kernel_v2* croq_library_v2(void) {{
{}  static const croq_kernel_v2 kernels[{}] = {{
{}      {{}}}};
  return kernels;
}}
)",
                     lists, program.entries.size() + 1, table);
}

/// The argument as `croq::kernel::Entry` takes it.
std::string print_cpp_argument(const ir::Kernel& kernel, const ir::Parameter& parameter) {
  const std::string name = "croq_" + parameter.name;
  if (parameter.kind == ParameterKind::Stream) return fmt::format("stream({})", name);
  if (parameter.kind == ParameterKind::Scalar) {
    const Type type = kernel[parameter.variable].type;
    if (!ir::is_float(type)) return fmt::format("integer(static_cast<cq::s64>({}))", name);
    return fmt::format("real({})",
                       type == Type::F64 ? name : fmt::format("::choreo::to_f32({})", name));
  }
  const char* passing = parameter.passing == ir::Passing::Value       ? "Value"
                        : parameter.passing == ir::Passing::Reference ? "Reference"
                                                                      : "Device";
  return fmt::format("tensor({}, {}, cq::Passing::{}{})", name,
                     abi_type_name(kernel[parameter.buffer].type), passing,
                     kernel[parameter.buffer].large ? ", cq::kMaxLargeElements" : "");
}

}  // namespace

std::string signature_of(const ir::Kernel& kernel) {
  std::vector<std::string> parameters;
  for (const ir::Parameter& parameter : kernel.parameters) {
    std::string type = "stream";
    if (parameter.kind == ParameterKind::Scalar)
      type = ir::name_of(kernel[parameter.variable].type);
    if (parameter.kind == ParameterKind::Tensor) {
      std::vector<std::string> shape;
      for (const ir::ExprId id : kernel[parameter.buffer].shape)
        shape.push_back(ir::to_string(kernel, id));
      type = fmt::format("{} [{}]", ir::name_of(kernel[parameter.buffer].type), joined(shape));
    }
    parameters.push_back(type + " " + parameter.name);
  }
  std::string result = kernel.result ? std::string(ir::name_of(kernel.result->type)) : "void";
  if (kernel.result && kernel.result->rank > 0) {
    result += fmt::format(" [{}]", joined(std::vector<std::string>(kernel.result->rank, "?")));
  }
  return fmt::format("{} {}({})", result, kernel.name, joined(parameters));
}

std::string abi_name(const Entry& entry) {
  return entry.name.empty() ? entry.kernel->name : entry.name;
}

std::string print_c_entry_points(const Program& program, std::string_view backend,
                                 std::string_view arch) {
  std::string text;
  std::string table;
  for (const Entry& entry : program.entries) {
    text += print_c_functions(entry);
    table +=
        fmt::format("      {{\"{0}\", {1}, {2}, cq::run<croq_host_{0}>}},\n", abi_name(entry),
                    ir::cpp_string(signature_of(*entry.kernel)), entry.kernel->parameters.size());
  }
  // They are weak so that several generated files can be linked into one program.
  return text + print_library_v2(program) +
         fmt::format(R"(
CROQ_EXPORT __attribute__((weak)) const croq_library_info* croq_library(void) {{
  static const croq_kernel kernels[] = {{
{}      {{}}}};
  static const croq_library_info library = {{CROQ_ABI_VERSION, "{}", "{}", {}, kernels, cq::Device::release}};
  return &library;
}}
)",
                     table, backend, arch, program.entries.size());
}

std::string print_choice(const Entry& entry, const Program& program) {
  const ir::Kernel& kernel = *entry.kernel;
  std::vector<std::string> given;
  std::vector<ir::ExprId> extents;
  for (const ir::Solution& solution : ir::solve_dimensions(kernel)) {
    given.push_back(
        fmt::format("arguments[{}].tensor.shape[{}]", solution.parameter, solution.axis));
    extents.push_back(kernel[kernel.parameters[solution.parameter].buffer].shape[solution.axis]);
  }
  std::string table;
  for (const Entry& variant : program.entries) {
    if (variant.variant_of != abi_name(entry)) continue;
    for (const ir::DimensionValues& shape : variant.shapes) {
      std::vector<int64_t> tuned;
      tuned.reserve(extents.size());
      for (const ir::ExprId extent : extents)
        tuned.push_back(std::max<int64_t>(*ir::extent_at(kernel, extent, shape), 1));
      table += fmt::format("    {{croq_host_{}, {{{}}}}},\n", variant.name, joined(tuned));
    }
  }
  if (table.empty()) return {};
  return fmt::format(R"(
static bool croq_choose_{0}(cq::Call& call, const croq_value* arguments, croq_value* result) {{
  static const cq::Variant<{1}> variants[] = {{
{2}  }};
  return cq::run_variant(variants, {{{3}}}, call, arguments, result);
}}
)",
                     abi_name(entry), extents.size(), table, joined(given));
}

std::string print_c_declarations(const Program& program) {
  std::string text;
  for (const Entry& entry : program.entries) {
    std::vector<std::string> names;
    text += fmt::format("\n/* {} */\n{};\n", signature_of(*entry.kernel),
                        typed_declarator(entry, names));
  }
  return text;
}

std::string print_cpp_entry_point(const Entry& entry) {
  const ir::Kernel& kernel = *entry.kernel;
  Writer body;
  body.line("cq::Entry croq;");
  for (const ir::Parameter& parameter : kernel.parameters)
    body.line("croq.{};", print_cpp_argument(kernel, parameter));
  const std::string run = fmt::format("croq.run(croq_host_{})", abi_name(entry));
  if (kernel.result && kernel.result->rank == 0) {
    const Type type = kernel.result->type;
    const std::string value = fmt::format("{}.{}", run, carrier_of(type).member);
    body.line(
        "return static_cast<{}>({});", ir::cpp_type(type),
        ir::is_float(type) && type != Type::F64 ? "static_cast<float>(" + value + ")" : value);
  } else {
    body.line("{};", run);
    if (kernel.result)
      body.line("return croq.returned<{}, {}>();", ir::cpp_type(kernel.result->type),
                kernel.result->rank);
  }
  return fmt::format("{} {{\n{}}}\n", ir::cpp_signature(kernel, "croq_"), body.text());
}

}  // namespace croq::codegen
