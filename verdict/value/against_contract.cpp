// Every instance of an `ensures` is first compared tightly, which a right formula passes. Only the
// worst of the rest are given to `ErrorBound`, and one must exceed its bound for any to count.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "interp/contract/entry.h"
#include "ir/arithmetic.h"
#include "support/codes/fault.h"
#include "verdict/value/error_bound.h"
#include "verdict/value/specification.h"

namespace croq::verdict {
namespace {

using interp::ContractEvaluator;
using ir::Form;
using ir::FormulaId;
using ir::Op;

/// For one clause in one run, in the evaluator's units. Beyond it, the instances are sampled.
constexpr int64_t kWorkForSample = 1'500'000;
constexpr int64_t kWorkForThorough = 60'000'000;
constexpr int64_t kWorkToConfirm = 4'000'000;
/// For one instance, and for counting them.
constexpr int64_t kMostWork = 2'000'000'000;
constexpr size_t kMaxConfirmations = 48;

bool reads_output(const ir::Contract& contract, FormulaId root) {
  bool found = false;
  ir::walk(contract, root, [&](FormulaId, const ir::Formula& part) {
    found = found || (part.tensor.at_exit && part.form != Form::Extent);
  });
  return found;
}

/// The first element of an output that the formula reads outside its reductions and definitions.
FormulaId output_element(const ir::Contract& contract, FormulaId id) {
  const ir::Formula& formula = contract[id];
  if (formula.form == Form::Element && formula.tensor.at_exit) return id;
  for (const FormulaId operand : formula.operands) {
    const FormulaId found =
        formula.form == Form::Reduction ? FormulaId() : output_element(contract, operand);
    if (found) return found;
  }
  return {};
}

/// An instance at which the clause seems false.
struct Suspect {
  /// The part that decides it.
  FormulaId condition;
  /// For a comparison: its side that reads the output, and the other.
  long double got = 0;
  long double expected = 0;
  /// By how much a comparison of reals fails. It is infinite for any other condition.
  double excess = INFINITY;
  int64_t element = -1;
  bool seems_unwritten = false;
  /// Where its indices are kept.
  size_t instance = 0;
};

class ClauseCheck {
 public:
  ClauseCheck(ContractEvaluator& evaluator, const ir::Clause& clause, const Execution& execution,
              const Tolerance& tolerance, double& usual)
      : evaluator_(evaluator),
        contract_(ir::contract_of(evaluator.kernel())),
        clause_(clause),
        execution_(execution),
        tolerance_(tolerance),
        usual_(usual),
        output_(output_element(contract_, clause.subject)) {
    if (!output_ || contract_[output_].tensor.parameter < 0) return;
    before_ = &execution.values[{contract_[output_].tensor.parameter}];
    after_ = &execution.values[contract_[output_].tensor];
    element_bytes_ = ir::byte_size(after_->type);
    if (!is_elementwise()) return;
    for (const FormulaId subscript : contract_[output_].operands)
      subscripts_.push_back(contract_[subscript].index);
  }

  /// How many instances had a value to compare with.
  int64_t compared = 0;

  Judgement run() {
    if (execution_.is_sample && !can_be_sampled()) return {};
    try {
      collect();
      return {confirm()};
    } catch (const interp::Undefined& fault) {
      return judge_undefined(fault);
    }
  }

 private:
  /// The integers that the other blocks would have stored cannot be told from garbage.
  bool can_be_sampled() const {
    bool reads_others = false;
    ir::walk(contract_, clause_, [&](FormulaId id, const ir::Formula& part) {
      reads_others |= id != output_ && part.tensor.at_exit && part.form != Form::Extent &&
                      part.sort != ir::Sort::Real;
    });
    return output_ && !reads_others;
  }

  /// Whether the instances are just the output's elements, each with its own subscripts.
  bool is_elementwise() const {
    std::set<ir::IndexId> subscripts;
    for (const FormulaId subscript : contract_[output_].operands) {
      if (contract_[subscript].form != Form::Index) return false;
      subscripts.insert(contract_[subscript].index);
    }
    return subscripts.size() == contract_[output_].operands.size() &&
           subscripts.size() == clause_.ranges.size();
  }

  /// Those whose element a block that ran has stored.
  void for_each_instance(const std::function<void()>& visit) {
    const ir::TensorRef output = output_ ? contract_[output_].tensor : ir::TensorRef();
    if (!execution_.is_sample || !is_elementwise()) {
      evaluator_.for_each_instance(clause_, [&] {
        if (!execution_.is_sample || execution_.writer_of(output, evaluator_.element_of(output_)))
          visit();
        return true;
      });
      return;
    }
    if (!execution_.writers.contains(output.parameter)) return;
    const interp::Tensor& log = execution_.writers.at(output.parameter);
    const auto* writers = reinterpret_cast<const uint32_t*>(log.data);
    const auto is_in_range = [&](const ir::IndexRange& range) {
      const auto [low, high] = evaluator_.ends(range.low, range.high);
      return low <= evaluator_[range.index] && evaluator_[range.index] < high;
    };
    for (int64_t element = 0, size = log.size(); element < size; ++element) {
      if (writers[element] == 0) continue;
      const std::vector<int64_t> at = interp::index_of(element, execution_.values[output].shape);
      for (size_t axis = 0; axis < at.size(); ++axis)
        evaluator_[contract_[contract_[output_].operands[axis]].index] = at[axis];
      if (std::ranges::all_of(clause_.ranges, is_in_range) &&
          (!clause_.filter || evaluator_.holds(clause_.filter)))
        visit();
    }
  }

  /// A sample could miss the few elements that a kernel skips, but they keep their random values.
  bool seems_unwritten() {
    const int64_t at = after_ != nullptr ? element_of_output() * element_bytes_ : -1;
    return at >= 0 && std::memcmp(before_->data + at, after_->data + at, element_bytes_) == 0;
  }

  int64_t count_instances() {
    int64_t count = 0;
    if (execution_.is_sample || clause_.filter || clause_.ranges.empty()) {
      for_each_instance([&] { ++count; });
      return count;
    }
    ir::Clause rows = clause_;
    rows.ranges.pop_back();
    evaluator_.for_each_instance(rows, [&] {
      const auto [low, high] =
          evaluator_.ends(clause_.ranges.back().low, clause_.ranges.back().high);
      if (high > low) count += std::min(high - low, kMostWork);
      return count < kMostWork;
    });
    return count;
  }

  void collect() {
    const int64_t work = tolerance_.is_thorough ? kWorkForThorough : kWorkForSample;
    evaluator_.work_limit = evaluator_.work + kMostWork;
    int64_t left = count_instances();
    if (left >= kMostWork) throw interp::OutOfWork();
    int64_t spent = 0;
    int64_t looked_at = 0;
    double credit = 0;
    evaluator_.work_limit = evaluator_.work + kMostWork;
    for_each_instance([&] {
      // What is left of the work is spread over what is left of the instances, out of step with
      // rows.
      const double each = looked_at == 0 ? 0 : static_cast<double>(spent) / looked_at;
      const auto funds = static_cast<double>(std::max(work - spent, work / 16));
      const double share = funds / (each * static_cast<double>(left--) + 1);
      credit += 0.6180339887498949;
      if (credit >= 1) credit -= 1;
      if (credit >= share && left > 0 && !(spent < 2 * work && seems_unwritten())) {
        is_complete_ = false;
        return;
      }
      const int64_t before = evaluator_.work;
      look_at_instance();
      spent += evaluator_.work - before;
      ++looked_at;
    });
    if (sized_ > 0) row_ = std::sqrt(squares_ / static_cast<double>(sized_));
    if (usual_ == 0) usual_ = row_;
    // A result that is tiny only for these inputs need not be right to its own size.
    if (tolerance_.numbers == Numbers::Real) row_ = std::max(row_, usual_);
  }

  void look_at_instance() {
    std::optional<Suspect> suspect;
    is_skipped_ = false;
    try {
      suspect = failure_in(clause_.subject, nullptr);
    } catch (const interp::Undefined& fault) {
      if (fault.cause != interp::Undefined::Cause::HugeInteger) throw;
      return;
    }
    compared += is_skipped_ ? 0 : 1;
    if (!suspect) return;
    if (output_) suspect->element = element_of_output();
    suspect->seems_unwritten = seems_unwritten();
    suspect->instance = indices_.size();
    for (const ir::IndexRange& range : clause_.ranges) indices_.push_back(evaluator_[range.index]);
    suspects_.push_back(*suspect);
  }

  int64_t element_of_output() {
    // This is asked for every instance, and most subscripts are plain indices.
    int64_t element = subscripts_.empty() ? -1 : 0;
    for (size_t axis = 0; axis < subscripts_.size(); ++axis) {
      const int64_t at = evaluator_[subscripts_[axis]];
      if (at < 0 || at >= after_->shape[axis]) return -1;
      element = element * after_->shape[axis] + at;
    }
    if (element >= 0) return element;
    try {
      return evaluator_.element_of(output_);
    } catch (const interp::Undefined&) {
      // It is in an arm that was not taken.
      return -1;
    }
  }

  /// With no `bound`, comparisons of reals get the least room that any could have.
  std::optional<Suspect> failure_in(FormulaId id, ErrorBound* bound) {
    const ir::Formula& formula = contract_[id];
    const std::vector<FormulaId>& in = formula.operands;
    if (formula.form == Form::Named) return failure_in(evaluator_.enter(formula), bound);
    if (formula.form == Form::Operation && ir::is_comparison(formula.op) &&
        formula.op != Op::NotEqual)
      return failure_of_comparison(id, bound);
    if (formula.form == Form::Operation && formula.op == Op::Select) {
      if (bound != nullptr && bound->of(in[0]) > 0) return std::nullopt;
      return failure_in(in[evaluator_.holds(in[0]) ? 1 : 2], bound);
    }
    if (formula.form == Form::Operation && (formula.op == Op::And || formula.op == Op::Or)) {
      const std::optional<Suspect> first = failure_in(in[0], bound);
      return first.has_value() == (formula.op == Op::And) ? first : failure_in(in[1], bound);
    }
    if (evaluator_.holds(id) || is_excused(id, bound)) return std::nullopt;
    return Suspect{id};
  }

  /// Rounding may change an integer that comes from floats, and the formula was checked without it.
  bool is_excused(FormulaId id, ErrorBound* bound) const {
    return tolerance_.numbers == Numbers::Real || (bound != nullptr && bound->of(id) > 0);
  }

  std::optional<Suspect> failure_of_comparison(FormulaId id, ErrorBound* bound) {
    const ir::Formula& formula = contract_[id];
    const FormulaId left = formula.operands[0];
    const FormulaId right = formula.operands[1];
    const bool is_swapped = got_side(id) == right;
    const long double a = evaluator_.number(left);
    const long double b = evaluator_.number(right);
    Suspect suspect{id, is_swapped ? b : a, is_swapped ? a : b};
    const auto is_input = [&](FormulaId side) {
      return contract_[side].form == Form::Element && !contract_[side].tensor.at_exit;
    };
    // Two inputs are compared exactly, so that a rule for ties means something.
    const bool is_real =
        contract_[left].sort == ir::Sort::Real && !(is_input(left) && is_input(right));
    if (std::isnan(suspect.expected) ||
        (std::isfinite(suspect.expected) && std::fabs(suspect.expected) > tolerance_.largest)) {
      is_skipped_ = true;
      return std::nullopt;
    }
    if (is_real && bound == nullptr && std::isfinite(suspect.expected)) {
      squares_ += static_cast<double>(suspect.expected * suspect.expected);
      ++sized_;
    }
    if (interp::compare(formula.op, a, b)) return std::nullopt;
    if (is_real) {
      suspect.excess = static_cast<double>(std::fabs(a - b));
      const double least = tolerance_.relative * static_cast<double>(std::fabs(suspect.expected));
      const double room = bound != nullptr ? bound->of(left) + bound->of(right) : 0;
      allowed_ = bound != nullptr ? tolerance_.allowed(room, row_)
                                  : tolerance_.allowed(std::isfinite(least) ? least : 0, 0);
      // Terms that cancel may overflow though their sum does not.
      const bool overflows = bound != nullptr && bound->of(is_swapped ? left : right) >
                                                     tolerance_.largest * tolerance_.relative;
      if (suspect.excess <= allowed_ || std::isinf(allowed_) || overflows) return std::nullopt;
    } else if (evaluator_.holds(id) || is_excused(id, bound)) {
      return std::nullopt;
    }
    if (is_equation(id) && !fits(type_of_output(), suspect.expected)) {
      is_skipped_ = true;
      return std::nullopt;
    }
    return suspect;
  }

  FormulaId got_side(FormulaId comparison) {
    const auto [entry, is_new] = got_sides_.try_emplace(comparison);
    const std::vector<FormulaId>& in = contract_[comparison].operands;
    if (is_new) {
      const bool is_right = !output_element(contract_, in[0]) &&
                            (output_element(contract_, in[1]) ||
                             (!reads_output(contract_, in[0]) && reads_output(contract_, in[1])));
      entry->second = in[is_right ? 1 : 0];
    }
    return entry->second;
  }

  ir::Type type_of_output() const {
    return type_of(evaluator_.kernel(), contract_[output_].tensor);
  }

  /// Whether it says that an element of the output equals something.
  bool is_equation(FormulaId condition) {
    const ir::Formula& formula = contract_[condition];
    if (!output_ || formula.form != Form::Operation || formula.op != Op::Equal) return false;
    const ir::Formula* side = &contract_[got_side(condition)];
    if (side->form == Form::Convert) side = &contract_[side->operands[0]];
    return side->form == Form::Element && side->tensor == contract_[output_].tensor;
  }

  /// How wrong it is, for its size. A NaN or an infinity comes last, since a wrong number says
  /// more.
  double gravity_of(const Suspect& suspect) const {
    if (!std::isfinite(suspect.got) || !std::isfinite(suspect.expected)) return -1;
    return suspect.excess / (static_cast<double>(std::fabs(suspect.expected)) + row_ + 1e-300);
  }

  void return_to(const Suspect& suspect) {
    for (size_t nth = 0; nth < clause_.ranges.size(); ++nth)
      evaluator_[clause_.ranges[nth].index] = indices_[suspect.instance + nth];
  }

  bool is_confirmed(const Suspect& suspect, ErrorBound& bound) {
    return_to(suspect);
    allowed_ = 0;
    return (!clause_.filter || bound.of(clause_.filter) == 0) &&
           failure_in(clause_.subject, &bound).has_value();
  }

  std::optional<Mismatch> confirm() {
    std::erase_if(suspects_,
                  [&](const Suspect& one) { return one.excess <= tolerance_.allowed(0, row_); });
    std::vector<Suspect> worst = suspects_;
    std::ranges::stable_sort(worst, std::greater<>(),
                             [&](const Suspect& one) { return gravity_of(one); });
    const auto non_finite =
        std::ranges::find_if(worst, [&](const Suspect& one) { return gravity_of(one) < 0; });
    ErrorBound bound(evaluator_, tolerance_.relative);
    evaluator_.work_limit = evaluator_.work + kMostWork;
    for (const auto& [first, last] :
         {std::pair(worst.begin(), non_finite), std::pair(non_finite, worst.end())}) {
      const int64_t limit = evaluator_.work + kWorkToConfirm;
      // The worst in turn, then some from all over, in case those have no bound.
      const size_t count = last - first;
      const size_t half = kMaxConfirmations / 2;
      for (size_t nth = 0; nth < std::min(count, kMaxConfirmations) && evaluator_.work < limit;
           ++nth) {
        const bool is_spread = nth >= half && count > kMaxConfirmations;
        const Suspect& suspect = first[is_spread ? (nth - half + 1) * (count - 1) / half : nth];
        if (is_confirmed(suspect, bound)) return mismatch_around(suspect, bound);
      }
    }
    return std::nullopt;
  }

  /// The others count as wrong if they are beyond what this one was allowed.
  Mismatch mismatch_around(Suspect shown, ErrorBound& bound) {
    const bool is_finite = gravity_of(shown) >= 0;
    const double least =
        std::isfinite(shown.excess) ? gravity_of(shown) * allowed_ / shown.excess : 0;
    std::erase_if(suspects_, [&](const Suspect& other) {
      if (shown.seems_unwritten && other.seems_unwritten) return false;
      return is_finite ? gravity_of(other) < std::min(least, gravity_of(shown))
                       : gravity_of(other) >= 0;
    });
    const Suspect& first = *std::ranges::min_element(suspects_, {}, &Suspect::element);
    if (is_confirmed(first, bound)) {
      shown = first;
    } else {
      is_confirmed(shown, bound);
    }
    Mismatch mismatch = described();
    mismatch.element = shown.element;
    mismatch.got = shown.got;
    mismatch.expected = shown.expected;
    mismatch.allowed = allowed_;
    mismatch.is_equation = is_equation(shown.condition);
    const ir::Formula& condition = contract_[shown.condition];
    if (condition.form == Form::Operation && ir::is_comparison(condition.op) &&
        condition.op != Op::NotEqual)
      mismatch.comparison = shown.condition;
    if (shown.element < 0) return mismatch;
    mismatch.tensor = contract_[output_].tensor;
    std::set<int64_t> elements;
    for (const Suspect& suspect : suspects_) elements.insert(suspect.element);
    mismatch.elements.assign(elements.lower_bound(0), elements.end());
    return mismatch;
  }

  Mismatch described() {
    return {.compared = compared,
            .is_complete = is_complete_ && !execution_.is_sample,
            .clause = &clause_,
            .indices = evaluator_.indices(),
            .detail = clause_.ranges.empty() ? "" : "at " + evaluator_.describe_instance(clause_)};
  }

  /// A subscript or a divisor that the kernel has computed is the kernel's fault.
  Judgement judge_undefined(const interp::Undefined& fault) {
    if (fault.cause == interp::Undefined::Cause::HugeInteger) return {};
    const auto is_computed = [&](FormulaId id) { return reads_output(contract_, id); };
    const auto has_computed_end = [&](const ir::IndexRange& range) {
      return is_computed(range.low) || is_computed(range.high);
    };
    const std::vector<FormulaId>& operands = contract_[fault.formula].operands;
    if (std::ranges::none_of(operands, is_computed) &&
        std::ranges::none_of(clause_.ranges, has_computed_end))
      return {.fault = interp::undefined_finding(evaluator_, clause_, fault)};
    if (tolerance_.numbers == Numbers::Real) return {};
    Mismatch mismatch = described();
    mismatch.detail += (mismatch.detail.empty() ? "" : ", ") + fault.message;
    if (output_) mismatch.element = element_of_output();
    if (output_ && mismatch.element >= 0) {
      mismatch.tensor = contract_[output_].tensor;
      mismatch.elements = {mismatch.element};
      mismatch.is_complete = false;
    }
    return {std::move(mismatch)};
  }

  ContractEvaluator& evaluator_;
  const ir::Contract& contract_;
  const ir::Clause& clause_;
  const Execution& execution_;
  const Tolerance& tolerance_;
  double& usual_;
  FormulaId output_;
  /// Of the parameter that `output_` reads, if any.
  const interp::Tensor* before_ = nullptr;
  const interp::Tensor* after_ = nullptr;
  int element_bytes_ = 0;
  /// Its subscripts, if the clause is elementwise.
  std::vector<ir::IndexId> subscripts_;
  std::map<FormulaId, FormulaId> got_sides_;
  std::vector<Suspect> suspects_;
  std::vector<int64_t> indices_;
  /// The root mean square of the expected values.
  double row_ = 0;
  double squares_ = 0;
  int64_t sized_ = 0;
  bool is_complete_ = true;
  /// Of the last instance.
  bool is_skipped_ = false;
  double allowed_ = 0;
};

class ContractSpecification : public Specification {
 public:
  ContractSpecification(const ir::Kernel& kernel, const Options& options)
      : kernel_(kernel),
        clauses_(ir::contract_of(kernel).guarantees),
        cancellation_(options.cancellation),
        compared_(clauses_.size()),
        usual_(clauses_.size()) {}

  std::string name() const override { return "the contract"; }

  Judgement judge(const TrialInputs&, const Scenario&, const Execution& execution,
                  const Tolerance& tolerance) override {
    ContractEvaluator evaluator(kernel_, execution.values, cancellation_);
    for (size_t nth = 0; nth < clauses_.size(); ++nth) {
      ClauseCheck check(evaluator, clauses_[nth], execution, tolerance, usual_[nth]);
      Judgement judgement = check.run();
      if (tolerance.numbers == Numbers::Wide) compared_[nth] += check.compared;
      if (judgement.mismatch || judgement.fault) return judgement;
    }
    return {};
  }

  std::optional<Finding> unchecked() const override {
    const auto none = std::ranges::find(compared_, 0);
    if (none == compared_.end()) return std::nullopt;
    Finding finding(codes::kLimitReached, clauses_[none - compared_.begin()].location,
                    "this clause was never checked: in each run it applied to no element, or had "
                    "no ordinary value");
    finding.hint = "check its ranges, or say with `requires` which inputs it is meant for";
    return finding;
  }

 private:
  const ir::Kernel& kernel_;
  const std::vector<ir::Clause>& clauses_;
  Cancellation cancellation_;
  /// By clause. The usual size is that of the first run, whose inputs are ordinary.
  std::vector<int64_t> compared_;
  std::vector<double> usual_;
};

}  // namespace

std::unique_ptr<Specification> contract_specification(const ir::Kernel& kernel,
                                                      const Options& options) {
  return std::make_unique<ContractSpecification>(kernel, options);
}

}  // namespace croq::verdict
