#include "frontend/lower/knowledge.h"

#include <algorithm>

#include <unordered_map>
#include "ir/analysis/range.h"
#include "ir/query.h"
#include "ir/walk.h"

namespace croq::frontend {
namespace {

using ir::ExprId;
using ir::Op;

/// Definitions feed one another, so without a bound their trees could double with each line.
constexpr int kMaxTreeNodes = 200;

}  // namespace

Knowledge::Knowledge(ir::Kernel& kernel)
    : kernel_(kernel),
      build_(kernel),
      thread_values_(kernel, kMaxBlockThreads, [this](ir::VariableId id) {
        return ir::ThreadValues::Known{.definition = (*this)[id].definition};
      }) {}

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
  const bool unknown = ir::any_node(kernel_, expanded, [&](const ir::Expr& expr) {
    return expr.op == Op::ThreadId || (expr.op == Op::Variable && !(*this)[expr.variable].on_host);
  });
  return unknown || !is_stable(expanded) ? ExprId() : expanded;
}

bool Knowledge::reads_memory(ExprId id) const { return ir::reads_memory(kernel_, id); }

bool Knowledge::is_stable(ExprId id) const { return !ir::can_change(kernel_, id); }

bool Knowledge::mentions_thread(ExprId id) {
  return ir::any_node(kernel_, expand(id),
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

}  // namespace croq::frontend
