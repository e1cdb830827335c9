#include "verifier/value/formulas.h"

#include <algorithm>

namespace croq::verifier {

using ir::Form;
using ir::Op;

const Datum* at_exit(const ir::Kernel& kernel, const Trace& trace, Data& data, int place,
                     const std::vector<const Datum*>& coordinates) {
  const auto reads = trace.exits.find(place);
  if (reads == trace.exits.end()) {
    return trace.scalar_result != nullptr
               ? trace.scalar_result
               : data.unknown(ir::Type::F64, kernel.location, "this result");
  }
  const ir::Type type = kernel[reads->second[0]->buffer].type;
  const Datum* value =
      data.unknown(type, kernel.location, "a contract that may read outside an output");
  for (const Access* read : reads->second) {
    const Datum* found = data.add({.kind = Datum::Kind::Read,
                                   .type = type,
                                   .access = read,
                                   .location = read->point->location});
    if (!read->point->loops.empty())
      found = data.unknown(type, read->point->location, "a `return` in a loop");
    // The guard is folded on the grounds that the coordinates are in their symbols' ranges.
    const Datum like{.type = ir::Type::Bool};
    const Datum* inside =
        data.at(data.integer(indicator(read->guard), like.type), read->elements, coordinates);
    for (size_t axis = 0; axis < coordinates.size(); ++axis) {
      const Datum* low =
          data.operation(Op::GreaterEqual, like,
                         {coordinates[axis], data.zero(read->guard.terms(), ir::Type::S64)});
      const Datum* high = data.operation(
          Op::Less, like, {coordinates[axis], data.integer(read->place.sizes[axis])});
      inside = data.operation(Op::And, like, {data.operation(Op::And, like, {low, high}), inside});
    }
    value = data.select(inside, data.at(found, read->elements, coordinates), value);
  }
  return value;
}

Formulas::Formulas(const ir::Kernel& kernel, const Trace& trace,
                   const std::map<ir::VariableId, Term>& values, Data& data)
    : kernel_(kernel),
      contract_(ir::contract_of(kernel)),
      trace_(trace),
      values_(values),
      data_(data),
      terms_(trace.member.terms()) {}

Term Formulas::symbol_of(ir::IndexId index) {
  Term& symbol = symbols_[index];
  if (symbol.empty()) symbol = terms_.symbol(contract_[index].name, Sort::Other, {});
  return symbol;
}

const Datum* Formulas::of(ir::FormulaId id) {
  if (const auto known = done_.find(id); known != done_.end()) return known->second;
  const ir::Formula& formula = contract_[id];
  const bool is_real = formula.sort == ir::Sort::Real;
  Datum like{.type = is_real ? ir::Type::F64 : ir::Type::S64,
             .is_unbounded = !is_real,
             .location = formula.location};
  if (formula.sort == ir::Sort::Bool) like = {.type = ir::Type::Bool, .location = formula.location};
  for (const ir::FormulaId operand : formula.operands) like.operands.push_back(of(operand));
  return done_[id] = translate(formula, std::move(like));
}

const Datum* Formulas::extent(const ir::Formula& formula) {
  const Datum* size = data_.unknown(ir::Type::S64, formula.location, "the shape of this result");
  const auto reads = trace_.exits.find(formula.tensor.parameter);
  for (const Access* read :
       reads != trace_.exits.end() ? reads->second : std::vector<const Access*>()) {
    if (read->point->loops.empty())
      size =
          data_.select(read->point->guard, data_.integer(read->place.sizes[formula.integer]), size);
  }
  return size;
}

const Datum* Formulas::translate(const ir::Formula& formula, Datum like) {
  const std::vector<const Datum*> in = like.operands;
  switch (formula.form) {
    case Form::Literal:
      return like.is_real() ? data_.real(formula.real)
                            : data_.integer(terms_.literal(formula.integer));
    case Form::Variable: {
      if (!like.is_real()) return data_.integer(values_.at(formula.variable));
      const auto place =
          std::ranges::find(kernel_.parameters, formula.variable, &ir::Parameter::variable);
      return data_.add({.kind = Datum::Kind::Parameter,
                        .place = static_cast<int>(place - kernel_.parameters.begin())});
    }
    case Form::Index: return data_.integer(symbol_of(formula.index));
    case Form::Extent: return extent(formula);
    case Form::Element:
      if (formula.tensor.at_exit)
        return at_exit(kernel_, trace_, data_, formula.tensor.parameter, in);
      like.kind = Datum::Kind::Element;
      like.place = formula.tensor.parameter;
      return data_.add(std::move(like));
    case Form::Named: {
      const ir::Definition& definition = contract_[formula.definition];
      std::vector<Term> symbols;
      symbols.reserve(in.size());
      for (const ir::IndexId index : definition.indices) symbols.push_back(symbol_of(index));
      return data_.at(of(definition.body), std::move(symbols), in);
    }
    case Form::Convert: return data_.operation(Op::Cast, like, in);
    case Form::Operation:
      return formula.op == Op::Select ? data_.select(in[0], in[1], in[2])
                                      : data_.operation(formula.op, like, in);
    case Form::Function:
      like.kind = Datum::Kind::Function;
      like.text = formula.function->name;
      return data_.add(std::move(like));
    case Form::Reduction: {
      if (formula.op == Op::And) break;
      const Datum whole{.type = ir::Type::S64, .is_unbounded = true};
      const Term index = symbol_of(formula.index);
      const Datum* shifted = data_.operation(Op::Add, whole, {in[0], data_.integer(index)});
      return data_.fold(formula.op, like, index, data_.operation(Op::Sub, whole, {in[1], in[0]}),
                        data_.at(in[2], {index}, {shifted}));
    }
    case Form::Distinct: break;
  }
  return data_.unknown(like.type, formula.location, "a condition on many elements at once");
}

}  // namespace croq::verifier
