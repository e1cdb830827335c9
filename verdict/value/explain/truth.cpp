#include "verdict/value/explain/truth.h"

#include <algorithm>

#include "interp/contract/equations.h"
#include "verdict/value/explain/reruns.h"

namespace croq::verdict {
namespace {

using interp::ContractEvaluator;
using ir::Form;
using ir::FormulaId;
using ir::Op;

// In the evaluator's units.
constexpr int64_t kWorkOfContract = 12'000'000;
constexpr int64_t kWorkOfAllValues = 1'500'000;
constexpr int64_t kWorkOfReference = 30'000'000;
constexpr int64_t kMaxValues = 1 << 16;
constexpr size_t kMaxSums = 8;

class ContractTruth : public Truth {
 public:
  ContractTruth(const Executor& executor, const Mismatch& mismatch, interp::Equation equation,
                interp::Tensor output)
      : executor_(executor),
        contract_(ir::contract_of(executor.kernel())),
        mismatch_(mismatch),
        equation_(equation),
        output_(std::move(output)) {}

  double value(const TrialInputs& inputs) override {
    double result = 0;
    evaluate(inputs, [&](ContractEvaluator& evaluator) {
      result = static_cast<double>(evaluator.number(equation_.value));
    });
    return result;
  }

  std::map<int64_t, double> all_values(const TrialInputs& inputs) override {
    std::map<int64_t, double> values;
    if (mismatch_.comparison != mismatch_.clause->subject) return values;
    evaluate(inputs, [&](ContractEvaluator& evaluator) {
      evaluator.for_each_instance(*mismatch_.clause, [&] {
        values[evaluator.element_of(equation_.element)] =
            static_cast<double>(evaluator.number(equation_.value));
        return evaluator.work < kWorkOfAllValues && std::ssize(values) < kMaxValues;
      });
    });
    return values;
  }

  std::vector<Sum> sums(const TrialInputs& inputs) override {
    std::vector<Sum> found;
    evaluate(inputs,
             [&](ContractEvaluator& evaluator) { collect(evaluator, equation_.value, 1, found); });
    return found;
  }

 private:
  void evaluate(const TrialInputs& inputs, const std::function<void(ContractEvaluator&)>& work) {
    if (budget_ <= 0) throw Unanswered{};
    interp::CallValues values(executor_.kernel(), inputs.own);
    values.at_entry = values.at_exit = inputs.wide;
    values.result = output_;
    ContractEvaluator evaluator(executor_.kernel(), values, executor_.options().cancellation);
    evaluator.indices() = mismatch_.indices;
    evaluator.work_limit = budget_;
    for (const interp::Argument& argument : inputs.own)
      budget_ -= argument.tensor.data == nullptr ? 0 : argument.tensor.size() / 8;
    try {
      // Other integers may make this instance speak of another element, or of none.
      const ir::Clause& clause = *mismatch_.clause;
      const auto is_inside = [&](const ir::IndexRange& range) {
        const auto [low, high] = evaluator.ends(range.low, range.high);
        return low <= evaluator[range.index] && evaluator[range.index] < high;
      };
      if (!std::ranges::all_of(clause.ranges, is_inside) ||
          (clause.filter && !evaluator.holds(clause.filter)) ||
          evaluator.element_of(equation_.element) != mismatch_.element)
        throw Unanswered{};
      work(evaluator);
    } catch (const interp::Undefined&) {
      throw Unanswered{};
    } catch (const interp::OutOfWork&) {
      budget_ = 0;
      throw Unanswered{};
    }
    budget_ -= evaluator.work;
  }

  /// `weight` is what the whole moves by when this part moves by 1.
  void collect(ContractEvaluator& evaluator, FormulaId id, double weight,
               std::vector<Sum>& found) const {
    const ir::Formula& formula = contract_[id];
    const std::vector<FormulaId>& in = formula.operands;
    const auto number = [&](FormulaId part) { return static_cast<double>(evaluator.number(part)); };
    const auto descend = [&](FormulaId part, double factor) {
      collect(evaluator, part, weight * factor, found);
    };
    evaluator.spend(1);
    if (found.size() >= kMaxSums) return;
    if (formula.form == Form::Named) return descend(evaluator.enter(formula), 1);
    if (formula.form == Form::Convert && formula.sort == ir::Sort::Real) return descend(in[0], 1);
    if (formula.form == Form::Reduction && formula.op == Op::Add) {
      const auto [low, high] = evaluator.ends(in[0], in[1]);
      Sum sum{contract_[formula.index].name, low};
      for (int64_t at = low; at < high; ++at) {
        evaluator[formula.index] = at;
        sum.terms.push_back(weight * number(in[2]));
      }
      found.push_back(std::move(sum));
    }
    if (formula.form != Form::Operation) return;
    if (formula.op == Op::Select) return descend(in[evaluator.holds(in[0]) ? 1 : 2], 1);
    if (formula.op == Op::Div && formula.sort == ir::Sort::Real)
      return descend(in[0], 1 / number(in[1]));
    if (formula.op == Op::Mul) {
      descend(in[0], number(in[1]));
      descend(in[1], number(in[0]));
    } else if (formula.op == Op::Add || formula.op == Op::Sub) {
      descend(in[0], 1);
      descend(in[1], formula.op == Op::Add ? 1 : -1);
    }
  }

  const Executor& executor_;
  const ir::Contract& contract_;
  const Mismatch& mismatch_;
  interp::Equation equation_;
  /// Only its shape matters.
  interp::Tensor output_;
  int64_t budget_ = kWorkOfContract;
};

class ReferenceTruth : public Truth {
 public:
  ReferenceTruth(const Options& options, const ValueFault& fault, ir::TensorRef output,
                 const TrialInputs& inputs)
      : executor_(*options.reference.kernel, options, options.reference.device_code),
        reruns_(executor_, inputs, fault.scenario, output, fault.mismatch.element,
                kWorkOfReference) {}

  double value(const TrialInputs& inputs) override { return reruns_.value(inputs); }

  std::map<int64_t, double> all_values(const TrialInputs& inputs) override {
    std::map<int64_t, double> values;
    const interp::Tensor output = reruns_.whole_output(inputs);
    for (int64_t at = 0, end = std::min(output.size(), kMaxValues); at < end; ++at)
      values.emplace_hint(values.end(), at, static_cast<double>(interp::number_at(output, at)));
    return values;
  }

 private:
  Executor executor_;
  Reruns reruns_;
};

}  // namespace

std::unique_ptr<Truth> truth_of(const Executor& executor, const ValueFault& fault,
                                const TrialInputs& inputs, const interp::Tensor& output) {
  const Mismatch& mismatch = fault.mismatch;
  if (!mismatch.is_equation || !mismatch.tensor) throw Unanswered{};
  if (mismatch.clause == nullptr)
    return std::make_unique<ReferenceTruth>(executor.options(), fault, *mismatch.tensor, inputs);
  const auto equation =
      interp::as_equation(ir::contract_of(executor.kernel()), mismatch.comparison);
  // The extents of the result are known here only if it is the output.
  bool needs_result = false;
  ir::walk(ir::contract_of(executor.kernel()), *mismatch.clause,
           [&](FormulaId, const ir::Formula& part) {
             needs_result |= part.tensor.at_exit && part.tensor.parameter == ir::TensorRef::kResult;
           });
  if (!equation || (needs_result && mismatch.tensor->parameter != ir::TensorRef::kResult))
    throw Unanswered{};
  return std::make_unique<ContractTruth>(executor, mismatch, *equation, output);
}

}  // namespace croq::verdict
