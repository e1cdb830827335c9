#pragma once

#include "ir/contract.h"

namespace croq::frontend {

/// Adds formulas and clauses to a kernel's contract, converting operands to a common sort.
class ContractBuilder {
 public:
  using FormulaId = ir::FormulaId;

  ContractBuilder(const ir::Kernel& kernel, ir::Contract& contract);

  const ir::Kernel& kernel() const { return kernel_; }
  const ir::Contract& contract() const { return contract_; }
  ir::Sort sort_of(FormulaId id) const { return contract_[id].sort; }

  /// New formulas are placed here.
  Location here;

  FormulaId add(ir::Formula formula);
  FormulaId integer(int64_t value, ir::Sort sort = ir::Sort::Integer);
  FormulaId real(double value);
  FormulaId variable(ir::VariableId id);
  ir::IndexId new_index(std::string name);
  FormulaId index(ir::IndexId id);
  FormulaId extent(ir::TensorRef tensor, size_t axis);
  FormulaId element(ir::TensorRef tensor, std::vector<FormulaId> subscripts);
  FormulaId convert(FormulaId id, ir::Sort sort);
  FormulaId unary(ir::Op op, FormulaId operand);
  FormulaId binary(ir::Op op, FormulaId left, FormulaId right);
  FormulaId select(FormulaId condition, FormulaId if_true, FormulaId if_false);
  FormulaId reduction(ir::Op op, const ir::IndexRange& range, FormulaId body);
  /// `left && right`, either of which may be none.
  FormulaId both(FormulaId left, FormulaId right);
  ir::DefinitionId define(ir::Definition definition);

  ir::Type type_of(ir::TensorRef tensor) const;
  size_t rank_of(ir::TensorRef tensor) const;
  /// The levels of the formula from here down, through its definitions.
  int height_of(FormulaId id) const { return heights_[id.index()]; }

  /// Adds one clause for each part of the subject, with only the implied ranges that it uses.
  void add_parts(const ir::Clause& clause, std::vector<ir::Clause>& list) const;

 private:
  /// `eps <= 0.1` must admit the `f32` that a caller gets by writing 0.1.
  FormulaId rounded_for(FormulaId literal, FormulaId other);

  const ir::Kernel& kernel_;
  ir::Contract& contract_;
  std::vector<int> heights_;
};

ir::Sort sort_of(ir::Type type);

}  // namespace croq::frontend
