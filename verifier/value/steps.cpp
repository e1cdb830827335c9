#include "verifier/value/steps.h"

namespace croq::verifier {

using ir::Op;

bool is_of_type(const Datum& inner, ir::Type type, bool is_unbounded) {
  if (inner.is_real() || ir::is_float(type)) return inner.is_real() && ir::is_float(type);
  return inner.is_unbounded == is_unbounded && (is_unbounded || inner.type == type);
}

std::optional<Step> Steps::of(const Datum* value, ir::Type type, const IsOld& is_old) {
  for (const Op op : {Op::Add, Op::Max, Op::Min}) {
    Search search{op, type, is_old};
    if (const Datum* change = without_old(value, search)) return Step{op, change};
  }
  return std::nullopt;
}

const Datum* Steps::without_old(const Datum* value, Search& search) {
  if (const auto known = search.done.find(value); known != search.done.end()) return known->second;
  const Datum* change = find_change(value, search);
  return search.done[value] = change;
}

const Datum* Steps::find_change(const Datum* value, Search& search) {
  if (search.is_old(*value)) return data_.identity(terms_, search.op, search.type);
  if (!is_of_type(*value, search.type)) return nullptr;
  std::vector<const Datum*> operands = value->operands;
  if (value->is(Op::Select)) {
    for (const size_t arm : {1, 2}) operands[arm] = without_old(operands[arm], search);
    return operands[1] != nullptr && operands[2] != nullptr
               ? data_.operation(Op::Select, *value, operands)
               : nullptr;
  }
  // A narrow integer is added to in a wider one, whose low bits are the same.
  if (search.op == Op::Add && value->is(Op::Cast) && !value->is_real() &&
      value->type != ir::Type::Bool && !operands[0]->is_real() &&
      ir::bit_width(operands[0]->type) >= ir::bit_width(value->type)) {
    Search wider{Op::Add, operands[0]->type, search.is_old};
    const Datum* change = without_old(operands[0], wider);
    return change != nullptr ? data_.cast(change, value->type, value->location) : nullptr;
  }
  if (value->kind == Datum::Kind::Carried) {
    // An inner loop's accumulation, which may have begun from the old value.
    const Datum* closed = in_closed_form(*value);
    return closed != nullptr ? without_old(closed, search) : nullptr;
  }
  if (value->kind == Datum::Kind::At && !value->is_shuffle) {
    // Only the end of an inner loop puts the old value under one of these.
    const Datum* inner = without_old(operands[0], search);
    return inner != nullptr ? data_.at(inner, value->bound, {operands.begin() + 1, operands.end()})
                            : nullptr;
  }
  const bool subtracts = search.op == Op::Add && value->is(Op::Sub);
  if (!value->is(search.op) && !subtracts) return nullptr;
  for (size_t side = 0; side < (subtracts ? 1 : 2); ++side) {
    if (const Datum* rest = without_old(operands[side], search)) {
      operands[side] = rest;
      return data_.operation(value->op, *value, operands);
    }
  }
  return nullptr;
}

const Datum* Steps::in_closed_form(const Datum& carried) {
  const Carry& carry = *carried.carry;
  if (const auto known = closed_.find(&carried); known != closed_.end()) return known->second;
  if (carries_.try_emplace(&carry).second) {
    carries_[&carry] = of(carry.next, carried.type, [&](const Datum& part) {
      return part.carry == &carry && part.term == carry.iteration;
    });
  }
  const std::optional<Step>& step = carries_[&carry];
  if (!step) return nullptr;
  const Datum* steps =
      data_.fold(step->op, carried, carry.iteration, data_.integer(carried.term), step->change);
  return closed_[&carried] = data_.operation(step->op, carried, {carry.initial, steps});
}

}  // namespace croq::verifier
