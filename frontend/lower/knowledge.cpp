#include "frontend/lower/knowledge.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "ir/arithmetic.h"
#include "ir/fragment_layout.h"
#include "ir/query.h"
#include "ir/walk.h"

namespace croq::frontend {
namespace {

using ir::ExprId;
using ir::Op;

/// Definitions feed one another, so without a bound their trees could double with each line.
constexpr int kMaxTreeNodes = 200;
/// Ranges are cut off here, which leaves room to add two of them.
constexpr int64_t kHuge = int64_t{1} << 61;

bool any_node(const ir::Kernel& kernel, ExprId root,
              const std::function<bool(const ir::Expr&)>& test) {
  if (kernel[root].operands.empty()) return test(kernel[root]);
  bool found = false;
  ir::walk(kernel, root, [&](ExprId, const ir::Expr& expr) { found = found || test(expr); });
  return found;
}

Interval whole_range(ir::Type type) {
  if (ir::is_float(type) || type == ir::Type::U64) return {-kHuge, kHuge};
  return {std::max(ir::lowest(type), -kHuge), std::min(ir::highest(type), kHuge)};
}

int64_t saturating_product(int64_t left, int64_t right) {
  int64_t product = 0;
  if (__builtin_mul_overflow(left, right, &product))
    return (left < 0) == (right < 0) ? kHuge : -kHuge;
  return std::clamp(product, -kHuge, kHuge);
}

std::optional<Interval> binary_range(Op op, Interval a, Interval b) {
  if (op == Op::Add) return Interval{a.low + b.low, a.high + b.high};
  if (op == Op::Sub) return Interval{a.low - b.high, a.high - b.low};
  if (op == Op::Min) return Interval{std::min(a.low, b.low), std::min(a.high, b.high)};
  if (op == Op::Max) return Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
  if (op == Op::Mul) {
    const auto [low, high] =
        std::minmax({saturating_product(a.low, b.low), saturating_product(a.low, b.high),
                     saturating_product(a.high, b.low), saturating_product(a.high, b.high)});
    return Interval{low, high};
  }
  if (op == Op::BitAnd && b.low >= 0) return Interval{0, b.high};
  if (a.low < 0 || b.low < 1) return std::nullopt;
  if (op == Op::Rem) return Interval{0, std::min(a.high, b.high - 1)};
  if (op != Op::Div && op != Op::CeilDiv) return std::nullopt;
  const int64_t round_up = op == Op::CeilDiv ? 1 : 0;
  return Interval{(a.low + round_up * (b.high - 1)) / b.high,
                  a.high == kHuge ? kHuge : (a.high + round_up * (b.low - 1)) / b.low};
}

}  // namespace

ThreadSet first_threads(int count) { return ThreadSet().set() >> (kMaxBlockThreads - count); }

int lowest_thread(const ThreadSet& threads) {
  int thread = 0;
  while (thread + 1 < kMaxBlockThreads && !threads[thread]) ++thread;
  return thread;
}

std::vector<ThreadSet> split_by_unit(const ThreadSet& threads, ir::Scope scope) {
  const int size = ir::unit_size(scope, kMaxBlockThreads);
  std::vector<ThreadSet> parts;
  ThreadSet unit = first_threads(size);
  for (int first = 0; first < kMaxBlockThreads; first += size, unit <<= size) {
    if (const ThreadSet part = threads & unit; part.any()) parts.push_back(part);
  }
  return parts;
}

Knowledge::Variable& Knowledge::operator[](ir::VariableId id) {
  variables_.resize(kernel_.variables.size());
  return variables_[id.index()];
}

void Knowledge::define(ir::VariableId id, ExprId value) {
  if (!is_small(value) || !is_stable(value)) return;
  const ExprId expanded = expand(value);
  if (is_small(expanded)) (*this)[id].definition = expanded;
}

ExprId Knowledge::rewrite(ExprId root, const std::function<ExprId(ExprId)>& replacement) {
  std::unordered_map<uint32_t, ExprId> done;
  const auto visit = [&](const auto& self, ExprId id) -> ExprId {
    if (const ExprId replaced = replacement(id)) return replaced;
    if (kernel_[id].operands.empty()) return id;
    if (const auto found = done.find(id.index()); found != done.end()) return found->second;
    ir::Expr expr = kernel_[id];
    for (ExprId& operand : expr.operands) operand = self(self, operand);
    const std::vector<ExprId>& parts = expr.operands;
    ExprId& result = done[id.index()];
    if (parts == kernel_[id].operands) return result = id;
    if (expr.op == Op::Cast) return result = build_.cast(parts[0], expr.type, expr.location);
    if (expr.op == Op::Load || expr.op == Op::Math || parts.size() != 2) {
      return result = kernel_.exprs.add(expr);
    }
    return result = build_.binary(expr.op, parts[0], parts[1], expr.location);
  };
  return visit(visit, root);
}

ExprId Knowledge::expand(ExprId id) {
  return rewrite(id, [&](ExprId node) {
    return kernel_[node].op == Op::Variable ? (*this)[kernel_[node].variable].definition : ExprId();
  });
}

bool Knowledge::equal(ExprId left, ExprId right) {
  if (left == right) return true;
  left = expand(left);
  right = expand(right);
  return is_small(left) && ir::same_value(kernel_, left, right);
}

ExprId Knowledge::on_host(ExprId id) {
  const ExprId expanded = expand(id);
  const bool unknown = any_node(kernel_, expanded, [&](const ir::Expr& expr) {
    return expr.op == Op::ThreadId || (expr.op == Op::Variable && !(*this)[expr.variable].on_host);
  });
  return unknown || !is_stable(expanded) ? ExprId() : expanded;
}

bool Knowledge::reads_memory(ExprId id) const {
  return any_node(kernel_, id, [](const ir::Expr& expr) { return expr.op == Op::Load; });
}

bool Knowledge::is_stable(ExprId id) const {
  return !any_node(kernel_, id, [&](const ir::Expr& expr) {
    return expr.op == Op::Load ||
           (expr.op == Op::Variable && kernel_[expr.variable].kind == ir::VariableKind::Mutable);
  });
}

bool Knowledge::mentions_thread(ExprId id) {
  return any_node(kernel_, expand(id),
                  [](const ir::Expr& expr) { return expr.op == Op::ThreadId; });
}

bool Knowledge::is_small(ExprId id) const {
  std::vector<ExprId> pending = {id};
  for (int seen = 0; !pending.empty(); ++seen) {
    if (seen == kMaxTreeNodes) return false;
    const ir::Expr& expr = kernel_[pending.back()];
    pending.pop_back();
    pending.insert(pending.end(), expr.operands.begin(), expr.operands.end());
  }
  return true;
}

Interval Knowledge::range(ExprId id, const ThreadSet& threads) {
  const ir::Expr& expr = kernel_[id];
  const Interval whole = whole_range(expr.type);
  if (ir::is_float(expr.type) || expr.type == ir::Type::U64 || !is_small(id)) return whole;
  Interval found{kHuge, -kHuge};
  if (expr.op == Op::Literal) {
    found = {expr.integer, expr.integer};
  } else if (const auto* values = threads.any() ? by_thread(id) : nullptr) {
    for (int thread = 0; thread < kMaxBlockThreads; ++thread) {
      if (!threads[thread]) continue;
      found = {std::min(found.low, (*values)[thread]), std::max(found.high, (*values)[thread])};
    }
  } else {
    found = operation_range(expr, threads);
  }
  const bool wraps = expr.op == Op::Cast || expr.type != ir::Type::S32;
  if (wraps && (found.low < whole.low || found.high > whole.high)) return whole;
  return {std::clamp(found.low, whole.low, whole.high),
          std::clamp(found.high, whole.low, whole.high)};
}

Interval Knowledge::operation_range(const ir::Expr& expr, const ThreadSet& threads) {
  const Interval whole = whole_range(expr.type);
  const auto operand = [&](int nth) { return range(expr.operands[nth], threads); };
  if (expr.op == Op::Variable) {
    const Variable variable = (*this)[expr.variable];
    return variable.definition ? range(variable.definition, threads)
                               : variable.range.value_or(whole);
  }
  if (expr.op == Op::Cast) return operand(0);
  if (expr.op == Op::Select) {
    const std::array choices = {operand(1), operand(2)};
    return {std::min(choices[0].low, choices[1].low), std::max(choices[0].high, choices[1].high)};
  }
  if (expr.op == Op::Load || expr.operands.size() != 2) return whole;
  return binary_range(expr.op, operand(0), operand(1)).value_or(whole);
}

const std::vector<int64_t>* Knowledge::by_thread(ExprId id) {
  if (kernel_[id].op == Op::Variable) {
    const ExprId definition = (*this)[kernel_[id].variable].definition;
    return definition ? by_thread(definition) : nullptr;
  }
  auto found = tables_.find(id.index());
  if (found == tables_.end()) found = tables_.emplace(id.index(), tabulate(id)).first;
  return found->second ? &*found->second : nullptr;
}

std::optional<std::vector<int64_t>> Knowledge::tabulate(ExprId id) {
  const ir::Expr& expr = kernel_[id];
  if (ir::is_float(expr.type) || expr.op == Op::Load) return std::nullopt;
  // Literal operands come last, so that they are not spread over the threads in vain.
  for (const ExprId operand : expr.operands) {
    if (!ir::literal_value(kernel_, operand) && by_thread(operand) == nullptr) return std::nullopt;
  }
  std::vector<const int64_t*> parts;
  parts.reserve(expr.operands.size());
  for (const ExprId operand : expr.operands) parts.push_back(by_thread(operand)->data());
  std::vector<int64_t> values(kMaxBlockThreads, expr.integer);
  if (expr.op == Op::ThreadId) std::iota(values.begin(), values.end(), 0);
  for (int thread = 0; thread < kMaxBlockThreads && !parts.empty(); ++thread) {
    const int64_t first = parts[0][thread];
    if (expr.op == Op::Select) {
      values[thread] = parts[first != 0 ? 1 : 2][thread];
    } else if (parts.size() == 1) {
      const int64_t negated = expr.op == Op::Not ? static_cast<int64_t>(first == 0) : ~first;
      values[thread] = ir::wrap(expr.type, expr.op == Op::Cast ? first : negated);
    } else {
      const auto result =
          ir::apply_integer(expr.op, kernel_[expr.operands[0]].type, first, parts[1][thread]);
      if (result.divided_by_zero) return std::nullopt;
      values[thread] = result.value;
    }
  }
  return values;
}

ThreadSet Knowledge::threads_where(ExprId condition, bool value) {
  ThreadSet threads;
  if (const auto* values = by_thread(condition)) {
    for (int thread = 0; thread < kMaxBlockThreads; ++thread) {
      threads[thread] = ((*values)[thread] != 0) == value;
    }
    return threads;
  }
  const ir::Expr& expr = kernel_[condition];
  if (expr.op == Op::Not) return threads_where(expr.operands[0], !value);
  if (expr.op != Op::And && expr.op != Op::Or) return threads.set();
  const ThreadSet left = threads_where(expr.operands[0], value);
  const ThreadSet right = threads_where(expr.operands[1], value);
  return (expr.op == Op::And) == value ? left & right : left | right;
}

}  // namespace croq::frontend
