// Nearly all the work of a contract is in its innermost reductions. Their terms are computed a
// column at a time, and a column that an outer index does not change is kept.

#include <algorithm>
#include <cmath>

#include "interp/contract/evaluator.h"

namespace croq::interp {
namespace {

using ir::Form;
using ir::FormulaId;
using ir::Op;

constexpr int64_t kMaxColumn = 1 << 16;
/// Of a formula that is computed an element at a time, so many columns are kept, up to this length.
constexpr size_t kKeptColumns = 1021;
constexpr int64_t kMaxKeptColumn = 1 << 13;
/// How many elements of a column cost as much as one formula.
constexpr int64_t kElementsPerWork = 8;

/// Several sums at once, since each addition waits for the one before.
template <typename Term>
double sum_of(int64_t count, Term term) {
  std::array<double, 4> sums{};
  int64_t at = 0;
  for (; at + 4 <= count; at += 4) {
    for (int lane = 0; lane < 4; ++lane) sums[lane] += term(at + lane);
  }
  for (; at < count; ++at) sums[0] += term(at);
  return sums[0] + sums[1] + (sums[2] + sums[3]);
}

}  // namespace

bool ContractEvaluator::depends_on(FormulaId id, ir::IndexId index) const {
  return std::ranges::binary_search(nodes_[id.index()].free, index);
}

bool ContractEvaluator::is_affine(FormulaId id, ir::IndexId index) const {
  const ir::Formula& formula = contract_[id];
  if (formula.form == Form::Index || !depends_on(id, index)) return true;
  if (formula.form != Form::Operation) return false;
  const std::vector<FormulaId>& in = formula.operands;
  const bool scales =
      formula.op == Op::Mul && !(depends_on(in[0], index) && depends_on(in[1], index));
  return (scales || formula.op == Op::Add || formula.op == Op::Sub) && is_affine(in[0], index) &&
         is_affine(in[1], index);
}

const double* ContractEvaluator::evenly_spaced(FormulaId id, const Span& span, double* out) {
  const ir::Formula& formula = contract_[id];
  const Tensor& tensor = values_[formula.tensor];
  const auto is_even = [&](FormulaId subscript) { return is_affine(subscript, span.index); };
  if (tensor.type != ir::Type::F64 || !std::ranges::all_of(formula.operands, is_even))
    return nullptr;
  (*this)[span.index] = span.low;
  const int64_t first = element_of(id);
  (*this)[span.index] = span.low + span.count - 1;
  const int64_t stride = (element_of(id) - first) / std::max<int64_t>(span.count - 1, 1);
  const double* elements = reinterpret_cast<const double*>(tensor.data) + first;
  if (stride == 1) return elements;
  for (int64_t at = 0; at < span.count; ++at) out[at] = elements[at * stride];
  spend(span.count / 2);
  return out;
}

bool ContractEvaluator::combine_columns(const ir::Formula& formula, const Span& span, double* out) {
  const bool is_function = formula.form == Form::Function;
  if (!is_function && (formula.form != Form::Operation || formula.op == Op::Select)) return false;
  const Column left = column(formula.operands[0], span);
  const Column right = formula.operands.size() > 1 ? column(formula.operands[1], span) : left;
  const auto each = [&](auto combine) {
    for (int64_t at = 0; at < span.count; ++at)
      out[at] =
          combine(left.values[left.is_uniform ? 0 : at], right.values[right.is_uniform ? 0 : at]);
  };
  if (is_function) {
    each(formula.function->apply);
  } else if (formula.op == Op::Mul) {
    each(std::multiplies<>());
  } else {
    each([&](double a, double b) { return apply_real(formula.op, a, b); });
  }
  spend(is_function ? 3 * span.count : span.count / 4);
  return true;
}

ContractEvaluator::Column ContractEvaluator::column(FormulaId id, const Span& span) {
  Node& node = nodes_[id.index()];
  if (node.columns.empty()) node.columns.resize(1);
  if (!depends_on(id, span.index)) {
    node.columns[0].values.assign(1, real(id));
    return {node.columns[0].values.data(), /*is_uniform=*/true};
  }
  (*this)[span.index] = span.low;
  Key key = key_of(node);
  key.values.back() = static_cast<int32_t>(span.count);
  const bool keeps_many = node.columns.size() > 1 && span.count <= kMaxKeptColumn;
  KeptColumn& kept = node.columns[keeps_many ? key.hash() % kKeptColumns : 0];
  if (key.generation != 0 && key == kept.key) return {kept.values.data()};
  kept.key = {};
  kept.values.resize(span.count);
  double* out = kept.values.data();
  const ir::Formula& formula = contract_[id];
  const double* elements = formula.form == Form::Element ? evenly_spaced(id, span, out) : nullptr;
  if (elements != nullptr && elements != out) return {elements};
  const bool is_slow = elements == nullptr && !combine_columns(formula, span, out);
  for (int64_t at = 0; at < span.count && is_slow; ++at) {
    (*this)[span.index] = span.low + at;
    out[at] = real(id);
  }
  kept.key = key;
  if (is_slow) node.columns.resize(kKeptColumns);
  return {out};
}

double ContractEvaluator::real_reduction(const ir::Formula& formula) {
  const auto [low, high] = ends(formula.operands[0], formula.operands[1]);
  const ir::Formula& term = contract_[formula.operands[2]];
  const bool is_dot_product = formula.op == Op::Add && term.form == Form::Operation &&
                              term.op == Op::Mul && depends_on(term.operands[0], formula.index) &&
                              depends_on(term.operands[1], formula.index);
  double result = 0;
  if (formula.op != Op::Add) result = formula.op == Op::Max ? -INFINITY : INFINITY;
  for (int64_t first = low; first < high; first += kMaxColumn) {
    const Span span{formula.index, first, std::min(high - first, kMaxColumn)};
    spend(span.count / kElementsPerWork);
    if (is_dot_product) {
      const double* left = column(term.operands[0], span).values;
      const double* right = column(term.operands[1], span).values;
      result += sum_of(span.count, [&](int64_t at) { return left[at] * right[at]; });
      continue;
    }
    const Column terms = column(formula.operands[2], span);
    const auto nth = [&](int64_t at) { return terms.values[terms.is_uniform ? 0 : at]; };
    if (formula.op == Op::Add) result += sum_of(span.count, nth);
    for (int64_t at = 0; at < span.count && formula.op != Op::Add; ++at)
      result = apply_real(formula.op, result, nth(at));
  }
  return result;
}

}  // namespace croq::interp
