#include "interp/contract/ground.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "interp/contract/entry.h"
#include "interp/contract/groups.h"
#include "ir/arithmetic.h"

namespace croq::interp {
namespace {

using ir::Form;
using ir::FormulaId;
using ir::Op;
using ir::Sort;

/// What keeping a constraint costs, in the evaluator's units.
constexpr int64_t kWorkPerConstraint = 16;

Op negated(Op op) {
  if (op == Op::Equal) return Op::NotEqual;
  if (op == Op::NotEqual) return Op::Equal;
  if (op == Op::Less) return Op::GreaterEqual;
  if (op == Op::LessEqual) return Op::Greater;
  return op == Op::Greater ? Op::LessEqual : Op::Less;
}

}  // namespace

Grounder::Grounder(ContractEvaluator& evaluator, const std::vector<bool>& open)
    : evaluator_(evaluator), contract_(ir::contract_of(evaluator.kernel())) {
  for (const ir::Formula& formula : contract_.formulas) {
    const int parameter = parameter_read_by(evaluator.kernel(), formula);
    reads_open_.push_back(
        (parameter >= 0 && open[parameter]) || has_open_operand(formula, formula.operands.size()) ||
        (formula.form == Form::Named && is_open(contract_[formula.definition].body)));
  }
}

bool Grounder::has_open_operand(const ir::Formula& formula, size_t count) const {
  return std::any_of(formula.operands.begin(), formula.operands.begin() + count,
                     [&](FormulaId operand) { return is_open(operand); });
}

bool Grounder::is_uniform(const ir::Clause& clause) const {
  std::vector<const ir::Formula*> elements;
  size_t indices = 0;
  bool is_plain = !clause.filter;
  ir::walk(contract_, clause.subject, [&](FormulaId, const ir::Formula& formula) {
    if (formula.form == Form::Element) elements.push_back(&formula);
    indices += formula.form == Form::Index ? 1 : 0;
    is_plain = is_plain && formula.form != Form::Named && formula.form != Form::Reduction;
  });
  if (!is_plain || elements.size() != 1 || indices != clause.ranges.size() ||
      elements[0]->operands.size() != indices) {
    return false;
  }
  const std::vector<int64_t>& shape = evaluator_.values()[elements[0]->tensor].shape;
  const auto is_fixed = [&](FormulaId end) {
    return contract_[end].form <= Form::Variable && !is_open(end);
  };
  std::set<ir::IndexId> covered;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const ir::Formula& subscript = contract_[elements[0]->operands[axis]];
    const auto range = std::ranges::find(clause.ranges, subscript.index, &ir::IndexRange::index);
    if (subscript.form == Form::Index && is_fixed(range->low) && is_fixed(range->high) &&
        evaluator_.ends(range->low, range->high) == std::pair<int64_t, int64_t>(0, shape[axis])) {
      covered.insert(subscript.index);
    }
  }
  return covered.size() == shape.size();
}

void Grounder::add_first_instance(const ir::Clause& clause, Constraints& into) {
  into_ = &into;
  for (const ir::IndexRange& range : clause.ranges) evaluator_[range.index] = 0;
  post(clause.subject, /*expected=*/true);
}

void Grounder::add(const ir::Clause& clause, Constraints& into) {
  into_ = &into;
  const auto is_unknown = [&](const ir::IndexRange& range) {
    return is_open(range.low) || is_open(range.high);
  };
  if (std::ranges::any_of(clause.ranges, is_unknown)) return;
  ir::Clause known = clause;
  if (is_open(clause.filter)) known.filter = {};
  evaluator_.for_each_instance(known, [&] {
    if (known.filter == clause.filter) {
      post(clause.subject, /*expected=*/true);
      return true;
    }
    Trial trial{clause.subject, clause.filter, /*expected=*/true, evaluator_.indices()};
    if (collect_cells(clause.filter, trial.cells) && collect_cells(clause.subject, trial.cells))
      into.trials.push_back(std::move(trial));
    return true;
  });
}

void Grounder::post(FormulaId id, bool expected) {
  evaluator_.spend(kWorkPerConstraint);
  if (require(id, expected)) return;
  Trial trial{id, {}, expected, evaluator_.indices()};
  if (collect_cells(id, trial.cells)) into_->trials.push_back(std::move(trial));
}

bool Grounder::for_each_term(const ir::Formula& reduction, const std::function<bool()>& each) {
  if (has_open_operand(reduction, 2)) return false;
  const auto [low, high] = evaluator_.ends(reduction.operands[0], reduction.operands[1]);
  for (int64_t at = low; at < high; ++at) {
    evaluator_[reduction.index] = at;
    evaluator_.spend(kWorkPerConstraint);
    if (!each()) return false;
  }
  return true;
}

bool Grounder::require(FormulaId id, bool expected) {
  if (!is_open(id)) {
    if (is_met(evaluator_, id) != expected) post_at_most_zero({.constant = 1});
    return true;
  }
  const ir::Formula& formula = contract_[id];
  const std::vector<FormulaId>& in = formula.operands;
  if (formula.form == Form::Named && !has_open_operand(formula, in.size()))
    return require(evaluator_.enter(formula), expected);
  if (formula.form == Form::Distinct && expected && !has_open_operand(formula, in.size())) {
    Uniqueness& unique = into_->unique.emplace_back(Uniqueness{formula.tensor.parameter});
    for (const FormulaId excepted : in) unique.excepted.push_back(evaluator_.number(excepted));
    return true;
  }
  if (formula.form == Form::Reduction && expected) {
    return for_each_term(formula, [&] {
      post(in[2], expected);
      return true;
    });
  }
  if (formula.form == Form::Element || formula.form == Form::Variable) {
    Sum sum{.constant = expected ? 1.0L : 0.0L};
    if (!add_to(sum, id, expected ? -1 : 1)) return false;
    post_at_most_zero(std::move(sum));
    return true;
  }
  if (formula.form != Form::Operation) return false;
  if (ir::is_comparison(formula.op)) return require_comparison(id, expected);
  if (formula.op == Op::Not) return require(in[0], !expected);
  if (formula.op == Op::Select) {
    if (is_open(in[0])) return false;
    post(in[evaluator_.holds(in[0]) ? 1 : 2], expected);
  } else if ((formula.op == Op::And) == expected) {
    for (const FormulaId part : in) post(part, expected);
  } else {
    const size_t known = is_open(in[0]) ? 1 : 0;
    if (is_open(in[known])) return false;
    if (evaluator_.holds(in[known]) != expected) post(in[1 - known], expected);
  }
  return true;
}

bool Grounder::require_comparison(FormulaId id, bool expected) {
  const ir::Formula& formula = contract_[id];
  const Op op = expected ? formula.op : negated(formula.op);
  const FormulaId left = formula.operands[0];
  const FormulaId right = formula.operands[1];
  if (op == Op::NotEqual) return false;
  if (op == Op::Less || op == Op::LessEqual) return require_less(left, right, op == Op::Less);
  if (op != Op::Equal) return require_less(right, left, op == Op::Greater);
  Sum difference;
  if (!add_to(difference, left, 1) || !add_to(difference, right, -1)) return false;
  const long double slack = slack_of(evaluator_.kernel(), id) / 2 * std::fabs(difference.constant);
  post_at_most_zero({difference.terms, difference.constant - slack});
  for (auto& [cell, factor] : difference.terms) factor = -factor;
  post_at_most_zero({std::move(difference.terms), -difference.constant - slack});
  return true;
}

bool Grounder::require_less(FormulaId left, FormulaId right, bool strictly) {
  // A maximum is below a limit when each of its terms is, and so is a minimum above one.
  for (const bool is_left : {true, false}) {
    const ir::Formula& side = contract_[is_left ? left : right];
    const auto require_term = [&](FormulaId term) {
      return require_less(is_left ? term : left, is_left ? right : term, strictly);
    };
    if (side.op != (is_left ? Op::Max : Op::Min) || !is_open(is_left ? left : right)) continue;
    if (side.form == Form::Operation) return std::ranges::all_of(side.operands, require_term);
    return for_each_term(side, [&] { return require_term(side.operands[2]); });
  }
  const ir::Formula& lesser = contract_[left];
  const bool is_abs = lesser.form == Form::Function && lesser.function->name == "abs";
  for (const long double sign : {1, -1}) {
    Sum sum;
    if (!add_to(sum, is_abs ? lesser.operands[0] : left, sign) || !add_to(sum, right, -1))
      return false;
    // This is less than the gap between two doubles.
    const long double least_real = std::max(std::fabs(sum.constant) * 0x1p-60L, 0x1p-1100L);
    if (strictly) sum.constant += lesser.sort == Sort::Real ? least_real : 1;
    post_at_most_zero(std::move(sum));
    if (!is_abs) break;
  }
  return true;
}

void Grounder::post_at_most_zero(Sum sum) {
  std::ranges::sort(sum.terms);
  Inequality inequality{.bound = -sum.constant};
  for (const auto& [cell, factor] : sum.terms) {
    if (inequality.terms.empty() || inequality.terms.back().first != cell)
      inequality.terms.emplace_back(cell, 0);
    inequality.terms.back().second += factor;
    if (inequality.terms.back().second == 0) inequality.terms.pop_back();
  }
  into_->inequalities.push_back(std::move(inequality));
}

bool Grounder::add_to(Sum& sum, FormulaId id, long double factor) {
  evaluator_.spend(1);
  if (!is_open(id)) {
    sum.constant += factor * evaluator_.number(id);
    return true;
  }
  const ir::Formula& formula = contract_[id];
  const std::vector<FormulaId>& in = formula.operands;
  if (formula.form == Form::Operation) return add_operation(sum, formula, factor);
  if (formula.form == Form::Convert)
    return contract_[in[0]].sort < formula.sort && add_to(sum, in[0], factor);
  if (formula.form == Form::Reduction) {
    return formula.op == Op::Add &&
           for_each_term(formula, [&] { return add_to(sum, in[2], factor); });
  }
  if (formula.form == Form::Distinct || has_open_operand(formula, in.size())) return false;
  if (formula.form == Form::Named) return add_to(sum, evaluator_.enter(formula), factor);
  sum.terms.emplace_back(Cell{parameter_read_by(evaluator_.kernel(), formula),
                              formula.form == Form::Element ? evaluator_.element_of(id) : 0},
                         factor);
  return true;
}

bool Grounder::add_operation(Sum& sum, const ir::Formula& formula, long double factor) {
  const std::vector<FormulaId>& in = formula.operands;
  if (formula.op == Op::Add || formula.op == Op::Sub) {
    return add_to(sum, in[0], factor) &&
           add_to(sum, in[1], formula.op == Op::Add ? factor : -factor);
  }
  if (formula.op == Op::Select && !is_open(in[0]))
    return add_to(sum, in[evaluator_.holds(in[0]) ? 1 : 2], factor);
  if (formula.op == Op::Mul) {
    const size_t known = is_open(in[0]) ? 1 : 0;
    return !is_open(in[known]) && add_to(sum, in[1 - known], factor * evaluator_.number(in[known]));
  }
  return formula.op == Op::Div && formula.sort == Sort::Real && !is_open(in[1]) &&
         add_to(sum, in[0], factor / evaluator_.number(in[1]));
}

bool Grounder::collect_cells(FormulaId id, std::vector<Cell>& cells) {
  evaluator_.spend(1);
  if (!is_open(id)) return true;
  const ir::Formula& formula = contract_[id];
  const std::vector<FormulaId>& in = formula.operands;
  const auto collect = [&](FormulaId operand) { return collect_cells(operand, cells); };
  if (formula.form == Form::Reduction)
    return for_each_term(formula, [&] { return collect(in[2]); });
  if (formula.form == Form::Operation || formula.form == Form::Convert ||
      formula.form == Form::Function) {
    return std::ranges::all_of(in, collect);
  }
  if (formula.form == Form::Distinct || has_open_operand(formula, in.size())) return false;
  try {
    if (formula.form == Form::Named) return collect(evaluator_.enter(formula));
    cells.push_back({parameter_read_by(evaluator_.kernel(), formula),
                     formula.form == Form::Element ? evaluator_.element_of(id) : 0});
  } catch (const Undefined&) {
    // It may be in an arm that is never taken.
    return true;
  }
  return true;
}

}  // namespace croq::interp
