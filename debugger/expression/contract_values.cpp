#include "debugger/expression/contract_values.h"

#include <fmt/core.h>

#include <algorithm>

#include "interp/contract/equations.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::debugger {
namespace {

/// For one value, in the evaluator's units.
constexpr int64_t kMaxWork = 100'000'000;

/// The outputs that the allocation holds, or will hold: a parameter, the result, or both.
std::vector<ir::TensorRef> outputs_in(const ir::Kernel& kernel, ir::BufferId buffer) {
  std::vector<ir::TensorRef> outputs;
  for (const int place : ir::output_parameters(kernel)) {
    if (kernel.parameters[place].buffer == buffer) outputs.push_back({place, /*at_exit=*/true});
  }
  const auto returns_it = [&](const ir::Stmt& stmt) {
    const auto* result = std::get_if<ir::Return>(&stmt.op);
    return result != nullptr && result->buffer == buffer;
  };
  if (std::ranges::any_of(kernel.stmts, returns_it)) outputs.push_back({.at_exit = true});
  return outputs;
}

interp::CallValues present_values(Execution& execution) {
  const ir::Kernel& kernel = execution.debuggee().kernel;
  interp::CallValues values(kernel, execution.arguments_at_entry());
  for (const auto& allocation : execution.context().globals) {
    if (!allocation) continue;
    for (const ir::TensorRef output : outputs_in(kernel, allocation->buffer)) {
      const bool is_result = output.parameter == ir::TensorRef::kResult;
      (is_result ? values.result : values.at_exit[output.parameter].tensor) = allocation->tensor;
    }
  }
  return values;
}

bool is_of_result(const ir::Formula& formula) {
  return formula.tensor.at_exit && formula.tensor.parameter == ir::TensorRef::kResult;
}

}  // namespace

ir::DefinitionId find_definition(const ir::Kernel& kernel, std::string_view name) {
  const ir::Contract& contract = ir::contract_of(kernel);
  for (const ir::DefinitionId id : contract.definitions.ids()) {
    if (contract[id].name == name) return id;
  }
  return {};
}

ir::Type type_of_definition(const ir::Kernel& kernel, ir::DefinitionId id) {
  const ir::Contract& contract = ir::contract_of(kernel);
  const ir::Sort sort = contract[contract[id].body].sort;
  if (sort == ir::Sort::Real) return ir::Type::F64;
  return sort == ir::Sort::Bool ? ir::Type::Bool : ir::Type::S64;
}

Number value_of_definition(Execution& execution, ir::DefinitionId id,
                           const std::vector<int64_t>& indices) {
  const ir::Kernel& kernel = execution.debuggee().kernel;
  const ir::Contract& contract = ir::contract_of(kernel);
  const ir::Definition& definition = contract[id];
  const interp::CallValues values = present_values(execution);
  ir::walk(contract, definition.body, [&](ir::FormulaId, const ir::Formula& part) {
    if (is_of_result(part) && values.result.data == nullptr)
      throw UsageError(
          fmt::format("`{}` needs the result, which is not there yet", definition.name));
  });
  interp::ContractEvaluator evaluator(kernel, values);
  evaluator.work_limit = kMaxWork;
  for (size_t nth = 0; nth < indices.size(); ++nth)
    evaluator[definition.indices[nth]] = indices[nth];
  const ir::Type type = type_of_definition(kernel, id);
  try {
    if (type == ir::Type::F64) return {type, {.real = evaluator.real(definition.body)}};
    const interp::Wide value = evaluator.integer(definition.body);
    if (value != static_cast<int64_t>(value))
      throw UsageError(fmt::format("`{}` has more than 64 bits here", definition.name));
    return {type, {static_cast<int64_t>(value)}};
  } catch (const interp::Undefined& fault) {
    throw UsageError(fmt::format("`{}` has no value here: {}", definition.name, fault.message));
  } catch (const interp::OutOfWork&) {
    throw UsageError(fmt::format("`{}` takes too long to compute", definition.name));
  }
}

Number old_value(Execution& execution, size_t parameter, const std::vector<int64_t>& index) {
  const interp::Tensor& tensor = execution.arguments_at_entry()[parameter].tensor;
  int64_t element = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    if (index[axis] < 0 || index[axis] >= tensor.shape[axis]) {
      throw UsageError(fmt::format("{0}[{1}] is outside `{0}`, which is [{2}]",
                                   execution.debuggee().kernel.parameters[parameter].name,
                                   joined(index), joined(tensor.shape)));
    }
    element = element * tensor.shape[axis] + index[axis];
  }
  return {tensor.type, tensor.at(element)};
}

std::string expectation_of(const Value& value, Execution& execution) {
  const ir::Kernel& kernel = execution.debuggee().kernel;
  const ir::Contract& contract = ir::contract_of(kernel);
  const auto* slice = std::get_if<Slice>(&value);
  if (slice == nullptr || slice->size() != 1 || contract.guarantees.empty() ||
      !slice->allocation->buffer)
    return "";
  const int64_t element = slice->element(std::vector<int64_t>(slice->axes.size()));
  const std::vector<ir::TensorRef> outputs = outputs_in(kernel, slice->allocation->buffer);
  if (element < 0 || outputs.empty()) return "";
  try {
    interp::CallValues values = present_values(execution);
    if (outputs.back().parameter == ir::TensorRef::kResult)
      values.result = slice->allocation->tensor;
    // Until the result is made, nothing that needs its extents can be computed.
    const auto is_result_extent = [](const ir::Formula& part) {
      return is_of_result(part) && part.form == ir::Form::Extent;
    };
    if (values.result.data == nullptr && std::ranges::any_of(contract.formulas, is_result_extent))
      return "";
    interp::ContractEvaluator evaluator(kernel, values);
    evaluator.work_limit = kMaxWork;
    for (const ir::TensorRef output : outputs) {
      if (const auto promised = interp::promised_value(evaluator, output, element))
        return fmt::format(" (the contract expects {})", interp::format_number(*promised));
    }
  } catch (const interp::Undefined&) {
    return "";
  } catch (const interp::OutOfWork&) {
    return "";
  }
  return "";
}

}  // namespace croq::debugger
