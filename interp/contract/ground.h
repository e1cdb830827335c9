#pragma once

#include <vector>

#include "interp/contract/evaluator.h"

/// Spells clauses out at one shape, as constraints on single numbers.
namespace croq::interp {

/// A scalar parameter, or one element of a tensor parameter.
struct Cell {
  int parameter = 0;
  int64_t element = 0;

  auto operator<=>(const Cell&) const = default;
};

/// The sum of each cell times its factor is at most `bound`.
struct Inequality {
  std::vector<std::pair<Cell, long double>> terms;
  long double bound = 0;
};

/// A condition that is not linear, and can only be tried once all its cells have values.
struct Trial {
  ir::FormulaId condition;
  /// It applies only where this holds. May be none.
  ir::FormulaId filter;
  bool expected = true;
  std::vector<int64_t> indices;
  std::vector<Cell> cells;
};

struct Uniqueness {
  int parameter = 0;
  std::vector<long double> excepted;
};

/// Each follows from the clauses. What cannot be put in these forms is left out.
struct Constraints {
  std::vector<Inequality> inequalities;
  std::vector<Trial> trials;
  std::vector<Uniqueness> unique;
};

class Grounder {
 public:
  /// `open` says, by parameter, which have no values yet.
  Grounder(ContractEvaluator& evaluator, const std::vector<bool>& open);

  /// Whether all instances say the same of one element each, and cover its whole tensor.
  bool is_uniform(const ir::Clause& clause) const;
  void add_first_instance(const ir::Clause& clause, Constraints& into);
  void add(const ir::Clause& clause, Constraints& into);

 private:
  struct Sum {
    std::vector<std::pair<Cell, long double>> terms;
    long double constant = 0;
  };

  bool is_open(ir::FormulaId id) const { return id && reads_open_[id.index()]; }
  bool has_open_operand(const ir::Formula& formula, size_t count) const;
  /// Each of these answers false for a form that it does not know.
  bool require(ir::FormulaId id, bool expected);
  bool require_comparison(ir::FormulaId id, bool expected);
  bool require_less(ir::FormulaId left, ir::FormulaId right, bool strictly);
  bool add_to(Sum& sum, ir::FormulaId id, long double factor);
  bool add_operation(Sum& sum, const ir::Formula& formula, long double factor);
  bool collect_cells(ir::FormulaId id, std::vector<Cell>& cells);
  /// `require`, or else a trial.
  void post(ir::FormulaId id, bool expected);
  void post_at_most_zero(Sum sum);
  /// Runs `each` for every value of a reduction's index, until it answers false.
  bool for_each_term(const ir::Formula& reduction, const std::function<bool()>& each);

  ContractEvaluator& evaluator_;
  const ir::Contract& contract_;
  /// By formula.
  std::vector<bool> reads_open_;
  Constraints* into_ = nullptr;
};

}  // namespace croq::interp
