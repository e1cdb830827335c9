#include "interp/contract/evaluator.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "interp/arguments.h"
#include "ir/arithmetic.h"
#include "support/invariant.h"
#include "support/text.h"

namespace croq::interp {
namespace {

using ir::Form;
using ir::FormulaId;
using ir::Op;
using ir::Sort;

constexpr int64_t kWorkPerPoll = 1 << 16;
constexpr size_t kMemosPerFormula = 1 << 10;
/// Far enough below the limit of `Wide` that no sum of two can wrap.
constexpr int kIntegerBits = 120;
constexpr Wide kHugeInteger = Wide{1} << kIntegerBits;

Wide integer_in(ir::Type type, Scalar value) {
  return type == ir::Type::U64 ? Wide{static_cast<uint64_t>(value.integer)} : Wide{value.integer};
}

[[noreturn]] void too_large(FormulaId id) {
  throw Undefined{Undefined::Cause::HugeInteger, id,
                  fmt::format("this integer has more than {} bits", kIntegerBits)};
}

Wide checked(FormulaId id, Wide value) {
  if (value > kHugeInteger || value < -kHugeInteger) too_large(id);
  return value;
}

Wide product(FormulaId id, Wide left, Wide right) {
  Wide result = 0;
  if (__builtin_mul_overflow(left, right, &result)) too_large(id);
  return checked(id, result);
}

Wide divide(FormulaId id, Op op, Wide left, Wide right) {
  if (right == 0) throw Undefined{Undefined::Cause::DivisionByZero, id, "this divides by zero"};
  if (op == Op::CeilDiv) left += right - 1;
  const auto is_small = [](Wide value) { return value >= 0 && value <= UINT32_MAX; };
  if (is_small(left) && is_small(right)) {
    const auto a = static_cast<uint32_t>(left);
    const auto b = static_cast<uint32_t>(right);
    return op == Op::Rem ? a % b : a / b;
  }
  return op == Op::Rem ? left % right : left / right;
}

Wide apply_wide(FormulaId id, Op op, Wide left, Wide right) {
  if (op == Op::Add) return checked(id, left + right);
  if (op == Op::Mul) return product(id, left, right);
  if (op == Op::Sub) return checked(id, left - right);
  if (op == Op::Div || op == Op::Rem || op == Op::CeilDiv) return divide(id, op, left, right);
  if (op == Op::Min) return std::min(left, right);
  if (op == Op::Max) return std::max(left, right);
  if (op == Op::BitAnd) return left & right;
  if (op == Op::BitOr) return left | right;
  if (op == Op::BitXor) return left ^ right;
  const int count = right < 0 || right > kIntegerBits ? kIntegerBits + 1 : static_cast<int>(right);
  return op == Op::ShiftLeft ? product(id, left, Wide{1} << count) : left >> count;
}

}  // namespace

double apply_real(Op op, double left, double right) {
  if (op == Op::Add) return left + right;
  if (op == Op::Mul) return left * right;
  if (op == Op::Sub) return left - right;
  if (op == Op::Div) return left / right;
  if (op == Op::Rem) return std::fmod(left, right);
  if (std::isnan(right)) return right;
  return op == Op::Min ? std::min(left, right) : std::max(left, right);
}

long double number_at(const Tensor& tensor, int64_t element) {
  const Scalar value = tensor.at(element);
  if (ir::is_float(tensor.type)) return value.real;
  if (tensor.type == ir::Type::U64) return static_cast<uint64_t>(value.integer);
  return value.integer;
}

std::string format_number(long double value) {
  if (std::isnan(value)) return "NaN";
  const bool is_whole = value == std::trunc(value) && std::fabs(value) <= 0x1p64L;
  return is_whole ? fmt::format("{:.0f}", value) : fmt::format("{:.7g}", double(value));
}

CallValues::CallValues(const ir::Kernel& kernel, std::vector<Argument> arguments)
    : dimensions(dimensions_of(kernel, arguments)),
      at_entry(arguments),
      at_exit(std::move(arguments)) {}

const Tensor& CallValues::operator[](ir::TensorRef tensor) const {
  if (tensor.parameter == ir::TensorRef::kResult) return result;
  return (tensor.at_exit ? at_exit : at_entry)[tensor.parameter].tensor;
}

ContractEvaluator::ContractEvaluator(const ir::Kernel& kernel, const CallValues& values,
                                     Cancellation cancellation)
    : kernel_(kernel),
      contract_(ir::contract_of(kernel)),
      values_(values),
      cancellation_(std::move(cancellation)),
      indices_(contract_.indices.size()) {
  for (const int64_t size : values.dimensions) dimensions_.push_back({size});
  std::vector<bool> is_heavy;
  for (const ir::Formula& formula : contract_.formulas) {
    Node node;
    bool heavy = formula.form == Form::Reduction || formula.form == Form::Function ||
                 formula.form == Form::Named;
    if (formula.form == Form::Index) node.free = {formula.index};
    for (const FormulaId operand : formula.operands) {
      const std::vector<ir::IndexId>& inner = nodes_[operand.index()].free;
      node.free.insert(node.free.end(), inner.begin(), inner.end());
      heavy = heavy || is_heavy[operand.index()];
    }
    if (formula.form == Form::Reduction) std::erase(node.free, formula.index);
    std::ranges::sort(node.free);
    node.free.erase(std::unique(node.free.begin(), node.free.end()), node.free.end());
    node.is_costly =
        formula.form == Form::Reduction || formula.form == Form::Distinct ||
        (formula.form == Form::Named && is_heavy[contract_[formula.definition].body.index()]);
    if (formula.form == Form::Variable) {
      const auto dimension = std::ranges::find(kernel.dimensions, formula.variable);
      const auto parameter =
          std::ranges::find(kernel.parameters, formula.variable, &ir::Parameter::variable);
      node.scalar = dimension != kernel.dimensions.end()
                        ? &dimensions_[dimension - kernel.dimensions.begin()]
                        : &values.at_entry[parameter - kernel.parameters.begin()].scalar;
    }
    is_heavy.push_back(heavy);
    nodes_.push_back(std::move(node));
  }
}

void ContractEvaluator::poll() {
  if (work >= work_limit || cancellation_.is_due()) throw OutOfWork{};
  next_poll_ = work + kWorkPerPoll;
}

ContractEvaluator::Key ContractEvaluator::key_of(const Node& node) const {
  // The last place is for the length of a column.
  if (node.free.size() >= kMaxKey) return {};
  Key key{.generation = generation_};
  for (size_t nth = 0; nth < node.free.size(); ++nth) {
    const int64_t value = indices_[node.free[nth].index()];
    if (value < INT32_MIN || value > INT32_MAX) return {};
    key.values[nth] = static_cast<int32_t>(value);
  }
  return key;
}

template <typename Compute>
long double ContractEvaluator::remembered(FormulaId id, Compute compute) {
  Node& node = nodes_[id.index()];
  const Key key = key_of(node);
  if (key.generation == 0) return compute();
  node.memos.resize(node.free.empty() ? 1 : kMemosPerFormula);
  Memo& memo = node.memos[key.hash() & (node.memos.size() - 1)];
  if (memo.key != key) memo = {key, compute()};
  return memo.value;
}

Wide ContractEvaluator::integer(FormulaId id) {
  spend(1);
  if (!nodes_[id.index()].is_costly) return compute_integer(id);
  std::optional<Wide> fresh;
  const long double known =
      remembered(id, [&] { return static_cast<long double>(fresh.emplace(compute_integer(id))); });
  if (fresh) return *fresh;
  return std::fabs(known) < 0x1p63L ? static_cast<int64_t>(known) : compute_integer(id);
}

double ContractEvaluator::real(FormulaId id) {
  spend(1);
  if (!nodes_[id.index()].is_costly) return compute_real(id);
  return static_cast<double>(remembered(id, [&] { return compute_real(id); }));
}

long double ContractEvaluator::number(FormulaId id) {
  return contract_[id].sort == Sort::Real ? real(id) : static_cast<long double>(integer(id));
}

int64_t ContractEvaluator::element_of(FormulaId id) {
  const ir::Formula& formula = contract_[id];
  const std::vector<int64_t>& shape = values_[formula.tensor].shape;
  int64_t element = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Wide at = integer(formula.operands[axis]);
    if (at >= 0 && at < shape[axis]) {
      element = element * shape[axis] + static_cast<int64_t>(at);
      continue;
    }
    std::vector<std::string> subscripts;
    subscripts.reserve(shape.size());
    for (const FormulaId subscript : formula.operands)
      subscripts.push_back(format_number(number(subscript)));
    throw Undefined{
        Undefined::Cause::OutOfBounds, id,
        fmt::format("{0}[{1}] is outside `{0}`, which is [{2}]",
                    ir::to_string(kernel_, formula.tensor), joined(subscripts), joined(shape))};
  }
  return element;
}

std::pair<int64_t, int64_t> ContractEvaluator::ends(FormulaId low, FormulaId high) {
  const auto end = [&](FormulaId id) {
    constexpr Wide kLimit = Wide{1} << 60;
    return static_cast<int64_t>(std::clamp(integer(id), -kLimit, kLimit));
  };
  const int64_t first = end(low);
  return {first, std::max(first, end(high))};
}

FormulaId ContractEvaluator::enter(const ir::Formula& named) {
  const ir::Definition& definition = contract_[named.definition];
  // An operand may use the same definition, so all are computed before any is bound.
  const auto bind = [&](const auto& self, size_t nth) -> void {
    if (nth == named.operands.size()) return;
    const Wide value = integer(named.operands[nth]);
    if (value != static_cast<int64_t>(value)) too_large(named.operands[nth]);
    self(self, nth + 1);
    indices_[definition.indices[nth].index()] = static_cast<int64_t>(value);
  };
  bind(bind, 0);
  return definition.body;
}

Wide ContractEvaluator::compute_integer(FormulaId id) {
  const ir::Formula& formula = contract_[id];
  switch (formula.form) {
    case Form::Literal: return formula.integer;
    case Form::Index: return indices_[formula.index.index()];
    case Form::Variable:
      return integer_in(kernel_[formula.variable].type, *nodes_[id.index()].scalar);
    case Form::Extent: return values_[formula.tensor].shape[formula.integer];
    case Form::Element: {
      const Tensor& tensor = values_[formula.tensor];
      return integer_in(tensor.type, tensor.at(element_of(id)));
    }
    case Form::Named: return integer(enter(formula));
    case Form::Convert: {
      if (contract_[formula.operands[0]].sort != Sort::Real) return integer(formula.operands[0]);
      const double value = real(formula.operands[0]);
      if (!(std::fabs(value) < std::ldexp(1.0, kIntegerBits))) too_large(id);
      return static_cast<Wide>(value);
    }
    case Form::Operation: return integer_operation(id);
    case Form::Reduction: return integer_reduction(formula);
    case Form::Distinct: return is_distinct(formula) ? 1 : 0;
    case Form::Function: break;
  }
  CROQ_INVARIANT(false, "a function gives a real");
}

Wide ContractEvaluator::integer_operation(FormulaId id) {
  const ir::Formula& formula = contract_[id];
  const std::vector<FormulaId>& in = formula.operands;
  const Op op = formula.op;
  if (contract_[in[0]].sort == Sort::Real) {
    const double left = real(in[0]);
    return compare(op, left, real(in[1])) ? 1 : 0;
  }
  const Wide first = integer(in[0]);
  if (op == Op::Select) return integer(in[first != 0 ? 1 : 2]);
  if (op == Op::And) return first != 0 ? integer(in[1]) : 0;
  if (op == Op::Or) return first != 0 ? 1 : integer(in[1]);
  if (op == Op::Not) return first == 0 ? 1 : 0;
  if (op == Op::BitNot) return ~first;
  const Wide second = integer(in[1]);
  if (ir::is_comparison(op)) return compare(op, first, second) ? 1 : 0;
  return apply_wide(id, op, first, second);
}

Wide ContractEvaluator::integer_reduction(const ir::Formula& formula) {
  const auto [low, high] = ends(formula.operands[0], formula.operands[1]);
  const FormulaId term = formula.operands[2];
  Wide result = formula.op == Op::And ? 1 : 0;
  if (formula.op == Op::Max) result = -kHugeInteger;
  if (formula.op == Op::Min) result = kHugeInteger;
  for (int64_t at = low; at < high; ++at) {
    (*this)[formula.index] = at;
    const Wide value = integer(term);
    if (formula.op == Op::And && value == 0) return 0;
    if (formula.op != Op::And) result = apply_wide(term, formula.op, result, value);
  }
  return result;
}

bool ContractEvaluator::is_distinct(const ir::Formula& formula) {
  std::vector<long double> excepted;
  excepted.reserve(formula.operands.size());
  for (const FormulaId operand : formula.operands) excepted.push_back(number(operand));
  const Tensor& tensor = values_[formula.tensor];
  std::unordered_set<long double> seen;
  for (int64_t element = 0, size = tensor.size(); element < size; ++element) {
    spend(8);
    const long double value = number_at(tensor, element);
    if (std::ranges::count(excepted, value) == 0 && !seen.insert(value).second) return false;
  }
  return true;
}

double ContractEvaluator::compute_real(FormulaId id) {
  const ir::Formula& formula = contract_[id];
  const std::vector<FormulaId>& in = formula.operands;
  switch (formula.form) {
    case Form::Literal: return formula.real;
    case Form::Variable: return nodes_[id.index()].scalar->real;
    case Form::Element: return values_[formula.tensor].at(element_of(id)).real;
    case Form::Named: return real(enter(formula));
    case Form::Convert: return static_cast<double>(integer(in[0]));
    case Form::Operation: {
      if (formula.op == Op::Select) return real(in[holds(in[0]) ? 1 : 2]);
      const double left = real(in[0]);
      return apply_real(formula.op, left, real(in[1]));
    }
    case Form::Function: {
      const double first = real(in[0]);
      spend(3);
      return formula.function->apply(first, in.size() > 1 ? real(in[1]) : 0);
    }
    case Form::Reduction: return real_reduction(formula);
    case Form::Index:
    case Form::Extent:
    case Form::Distinct: break;
  }
  CROQ_INVARIANT(false, "these forms give no real");
}

bool ContractEvaluator::for_each_instance(const ir::Clause& clause,
                                          const std::function<bool()>& visit) {
  return for_each_instance(clause, 0, visit);
}

bool ContractEvaluator::for_each_instance(const ir::Clause& clause, size_t depth,
                                          const std::function<bool()>& visit) {
  spend(1);
  if (depth == clause.ranges.size()) return (clause.filter && !holds(clause.filter)) || visit();
  const ir::IndexRange& range = clause.ranges[depth];
  const auto [low, high] = ends(range.low, range.high);
  for (int64_t at = low; at < high; ++at) {
    (*this)[range.index] = at;
    if (!for_each_instance(clause, depth + 1, visit)) return false;
  }
  return true;
}

std::string ContractEvaluator::describe_instance(const ir::Clause& clause) const {
  std::vector<std::string> settings;
  settings.reserve(clause.ranges.size());
  for (const ir::IndexRange& range : clause.ranges) {
    settings.push_back(
        fmt::format("{} = {}", contract_[range.index].name, indices_[range.index.index()]));
  }
  return joined(settings);
}

std::string ContractEvaluator::describe_element(ir::TensorRef tensor, int64_t element) const {
  const std::vector<int64_t>& shape = values_[tensor].shape;
  const std::string name = ir::to_string(kernel_, tensor);
  return shape.empty() ? name : fmt::format("{}[{}]", name, joined(index_of(element, shape)));
}

}  // namespace croq::interp
