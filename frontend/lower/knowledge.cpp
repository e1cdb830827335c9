#include "frontend/lower/knowledge.h"

#include <algorithm>
#include <numeric>

#include "ir/analysis/range.h"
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

bool any_node(const ir::Kernel& kernel, ExprId root,
              const std::function<bool(const ir::Expr&)>& test) {
  if (kernel[root].operands.empty()) return test(kernel[root]);
  bool found = false;
  ir::walk(kernel, root, [&](ExprId, const ir::Expr& expr) { found = found || test(expr); });
  return found;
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
  ir::RangeAnalysis analysis(kernel_, [&](ExprId node) -> std::optional<ir::Bounds> {
    const ir::Expr& expr = kernel_[node];
    if (expr.op == Op::Literal || ir::is_float(expr.type)) return std::nullopt;
    if (const auto* values = threads.any() ? by_thread(node) : nullptr) {
      ir::Range found{INT64_MAX, INT64_MIN};
      for (int thread = 0; thread < kMaxBlockThreads; ++thread) {
        if (!threads[thread]) continue;
        found = {std::min(found.low, (*values)[thread]), std::max(found.high, (*values)[thread])};
      }
      return ir::Bounds{found};
    }
    if (expr.op != Op::Variable) return std::nullopt;
    const Variable variable = (*this)[expr.variable];
    if (variable.definition) return analysis.of(variable.definition);
    if (!variable.range) return std::nullopt;
    return ir::Bounds{
        {static_cast<int64_t>(variable.range->low), static_cast<int64_t>(variable.range->high)}};
  });
  const ir::Range found = is_small(id) ? analysis.of(id).range : ir::range_of(kernel_[id].type);
  return {found.low, found.high};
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
