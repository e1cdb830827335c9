#pragma once

#include <map>

#include "ir/contract.h"
#include "verifier/trace/trace.h"

namespace croq::verifier {

/// Turns the formulas of a contract into data over the kernel's trace.
class Formulas {
 public:
  /// `values` has each dimension and integer parameter.
  Formulas(const ir::Kernel& kernel, const Trace& trace,
           const std::map<ir::VariableId, Term>& values, Data& data);

  const Datum* of(ir::FormulaId id);
  /// Stands for the index in those data.
  Term symbol_of(ir::IndexId index);

 private:
  const Datum* translate(const ir::Formula& formula, Datum like);
  const Datum* extent(const ir::Formula& formula);

  const ir::Kernel& kernel_;
  const ir::Contract& contract_;
  const Trace& trace_;
  const std::map<ir::VariableId, Term>& values_;
  Data& data_;
  Terms& terms_;
  std::map<ir::FormulaId, const Datum*> done_;
  std::map<ir::IndexId, Term> symbols_;
};

/// An element of an output as the caller finds it. `place` is as in `ir::TensorRef`.
const Datum* at_exit(const ir::Kernel& kernel, const Trace& trace, Data& data, int place,
                     const std::vector<const Datum*>& coordinates);

}  // namespace croq::verifier
