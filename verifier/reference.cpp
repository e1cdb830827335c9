#include "verifier/reference.h"

#include <algorithm>

#include "ir/dimensions.h"
#include "verifier/derived.h"

namespace croq::verifier {
namespace {

template <typename Value>
void carry_over(const std::map<ir::BufferId, Value>& from, ir::BufferId own,
                std::map<ir::BufferId, Value>& to, ir::BufferId other) {
  if (const auto known = from.find(own); known != from.end()) to[other] = known->second;
}

}  // namespace

Setting setting_for_reference(const Analysis& original, const ir::Kernel& reference) {
  const ir::Kernel& kernel = original.symbolic().kernel;
  const Setting& own = original.setting();
  Setting setting{.follows_values = true, .contents = original.trace().contents};
  setting.contract.sums = own.contract.sums;
  for (size_t place = 0; place < kernel.parameters.size(); ++place) {
    const ir::Parameter& mine = kernel.parameters[place];
    const ir::Parameter& other = reference.parameters[place];
    if (own.values.contains(mine.variable))
      setting.values[other.variable] = own.values.at(mine.variable);
    if (!mine.buffer) continue;
    carry_over(own.data_ranges, mine.buffer, setting.data_ranges, other.buffer);
    carry_over(own.contract.inputs, mine.buffer, setting.contract.inputs, other.buffer);
    carry_over(own.contract.unset, mine.buffer, setting.contract.unset, other.buffer);
    const std::vector<ir::ExprId>& shape = reference[other.buffer].shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (const ir::VariableId dimension = reference[shape[axis]].variable)
        setting.values.try_emplace(dimension, original.trace().shapes.at(mine.buffer)[axis]);
    }
  }
  if (!std::ranges::all_of(reference.dimensions,
                           [&](ir::VariableId id) { return setting.values.contains(id); }))
    throw TooComplex();
  add_derived_dimensions(reference, original.symbolic().terms, setting.values);
  return setting;
}

Term allowed_by_reference(const Analysis& original, const ir::Kernel& reference, const Flow& flow,
                          Setting setting) {
  Terms& terms = original.symbolic().terms;
  setting.host_only = true;
  const std::unique_ptr<Trace> host =
      make_trace(reference, flow, terms, original.oracle(), setting);
  std::vector<Term> conditions = host->tensor_sizes;
  for (const auto& [condition, location] : host->preconditions) conditions.push_back(condition);
  for (const ir::VariableId id : reference.dimensions)
    conditions.push_back(setting.values.at(id) >= (reference[id].may_be_zero ? 0 : 1));
  for (size_t place = 0; place < reference.parameters.size(); ++place) {
    const ir::BufferId own = original.symbolic().kernel.parameters[place].buffer;
    if (!own) continue;
    conditions.push_back(pairwise_equal(terms, original.trace().shapes.at(own),
                                        host->shapes.at(reference.parameters[place].buffer)));
  }
  return all_of(terms, conditions);
}

}  // namespace croq::verifier
