#pragma once

#include <map>
#include <vector>

#include "interp/contract/evaluator.h"

namespace croq::verdict {

/// Says how much a formula's value can move if every input and every step is off by a small share
/// of its own size. A sum that cancels then gets the room that it needs, and a small result of
/// small terms gets no more. It is slow, and meant for the few elements that look wrong.
class ErrorBound {
 public:
  ErrorBound(interp::ContractEvaluator& evaluator, double relative);

  /// At the evaluator's instance. It is infinite where the formula itself overflows or has no
  /// value, or where a choice in it could go either way.
  double of(ir::FormulaId id) { return estimate(id).error; }

 private:
  struct Estimate {
    double value = 0;
    double error = 0;
  };

  Estimate estimate(ir::FormulaId id);
  Estimate named(const ir::Formula& formula);
  Estimate exact(ir::FormulaId id);
  Estimate combine(ir::Op op, Estimate left, Estimate right) const;
  Estimate function(const ir::Formula& formula);
  Estimate reduction(const ir::Formula& formula);
  Estimate settled(double value, double error, bool from_finite) const;

  interp::ContractEvaluator& evaluator_;
  const ir::Contract& contract_;
  double relative_;
  /// By formula: whether a real is computed anywhere in it.
  std::vector<bool> computes_;
  std::map<std::pair<ir::DefinitionId, std::vector<int64_t>>, Estimate> known_;
};

}  // namespace croq::verdict
