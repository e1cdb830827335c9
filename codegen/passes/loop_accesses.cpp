#include "codegen/passes/loop_accesses.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "ir/analysis/regions.h"
#include "ir/query.h"
#include "ir/walk.h"

namespace croq::codegen {
namespace {

using ir::ExprId;
using ir::Op;

/// Expressions are printed as trees, however much of them is shared.
constexpr int kMaxTreeNodes = 200;
constexpr int kMaxBodyNodes = 2000;
constexpr int64_t kMaxStep = int64_t{1} << 30;

bool fits(const ir::Kernel& kernel, ExprId id, int& budget) {
  if (--budget < 0) return false;
  return std::ranges::all_of(kernel[id].operands,
                             [&](ExprId operand) { return fits(kernel, operand, budget); });
}

}  // namespace

bool counts_from_zero(const ir::Kernel& kernel, const ir::For& loop) {
  return loop.step == 1 && ir::literal_value(kernel, loop.begin) == 0 &&
         kernel[loop.index].type == ir::Type::S32 && kernel[loop.end].type == ir::Type::S32;
}

std::optional<int64_t> fixed_trips(const ir::Kernel& kernel, const ir::For& loop) {
  return counts_from_zero(kernel, loop) ? ir::literal_value(kernel, loop.end) : std::nullopt;
}

Steps::Steps(ir::Kernel& kernel, ir::Facts& facts, ir::VariableId variable, int64_t count)
    : at_start(kernel), kernel_(kernel), facts_(facts), variable_(variable), count_(count) {
  at_start.variables[variable] = ir::Builder(kernel).integer(0);
}

std::optional<int64_t> Steps::of(ExprId id) {
  if (const auto found = known_.find(id); found != known_.end()) return found->second;
  std::optional<int64_t> step = derive(ir::Expr(kernel_[id]));
  if (step && std::abs(*step) > kMaxStep) step.reset();
  return known_[id] = step;
}

/// Whether all its values then lie between two multiples of the count.
bool Steps::starts_aligned(ExprId id) {
  return count_ > 0 && facts_.alignment(at_start(id)) % count_ == 0;
}

std::optional<int64_t> Steps::derive(const ir::Expr& expr) {
  if (expr.op == Op::Variable) return expr.variable == variable_ ? 1 : 0;
  std::vector<ExprId> parts = expr.operands;
  if (expr.view) std::ranges::copy(ir::exprs_of(kernel_[expr.view]), std::back_inserter(parts));
  if (std::ranges::all_of(parts, [&](ExprId part) { return of(part) == 0; })) return 0;
  if (expr.view || parts.size() > 2 || !ir::is_signed_integer(kernel_[parts[0]].type))
    return std::nullopt;
  const std::optional<int64_t> left = of(parts.front());
  const std::optional<int64_t> right = of(parts.back());
  if (!left || !right) return std::nullopt;
  const int64_t literal = ir::literal_value(kernel_, parts.back()).value_or(0);
  // Steps of 1 that never cross a multiple of `unit`.
  const auto stays_within = [&](int64_t unit) {
    return left == 1 && unit > 0 && starts_aligned(parts[0]) && unit % count_ == 0 &&
           facts_.range(at_start(parts[0])).low >= 0;
  };
  const auto step_if = [](bool holds, int64_t step) {
    return holds ? std::optional(step) : std::nullopt;
  };
  const bool is_small = literal > 0 && literal < 31;
  switch (expr.op) {
    // A sum that wraps is a fault if it reaches an index.
    case Op::Add: return *left + *right;
    case Op::Sub: return *left - *right;
    case Op::Mul: {
      const int64_t factor = ir::literal_value(kernel_, parts[0]).value_or(literal);
      return step_if(factor != 0 && std::abs(factor) <= kMaxStep,
                     (*left + *right) * (factor % (2 * kMaxStep)));
    }
    case Op::Cast: return step_if(expr.type == ir::Type::S64, *left);
    case Op::Div: return step_if(stays_within(literal), 0);
    case Op::Rem: return step_if(stays_within(literal), 1);
    case Op::ShiftRight: return step_if(is_small && stays_within(int64_t{1} << literal), 0);
    case Op::BitAnd:
      return step_if(literal < INT32_MAX && std::has_single_bit<uint64_t>(literal + 1) &&
                         stays_within(literal + 1),
                     1);
    case Op::Less:
    case Op::GreaterEqual:
      return step_if(
          left == 1 && right == 0 && starts_aligned(parts[0]) && starts_aligned(parts[1]), 0);
    default: return std::nullopt;
  }
}

bool Steps::walks_along(ir::ViewId view, const std::vector<ExprId>& indices) {
  const auto is_fixed = [&](ExprId id) { return of(id) == 0; };
  if (indices.empty() || kernel_[view].axes.back().squeezed) return false;
  return ir::literal_value(kernel_, kernel_[view].axes.back().stride) == 1 &&
         of(indices.back()) == 1 && std::all_of(indices.begin(), indices.end() - 1, is_fixed) &&
         std::ranges::all_of(ir::exprs_of(kernel_[view]), is_fixed);
}

bool LoopAccesses::Element::is_stored() const {
  return std::ranges::any_of(accesses,
                             [](const Access& access) { return static_cast<bool>(access.store); });
}

bool LoopAccesses::is_plain(const ir::Kernel& kernel, const ir::For& loop) {
  int budget = kMaxBodyNodes;
  return counts_from_zero(kernel, loop) &&
         !ir::contains_if(kernel, loop.body, [&](const ir::Stmt& stmt) {
           return !ir::is_one_of<ir::Assign, ir::Store, ir::If>(stmt) ||
                  !std::ranges::all_of(ir::operands_of(stmt).exprs,
                                       [&](ExprId id) { return fits(kernel, id, budget); });
         });
}

LoopAccesses::LoopAccesses(ir::Kernel& kernel, const ir::For& loop)
    : kernel_(kernel), write_out_(kernel), written_(ir::buffers_in(kernel, loop.body).writes) {
  ir::walk(kernel, loop.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    const auto* assign = std::get_if<ir::Assign>(&stmt.op);
    if (assign == nullptr) return;
    changing_.insert(assign->variable);
    if (kernel[assign->variable].kind != ir::VariableKind::Mutable)
      constants_[assign->variable] = assign->value;
  });
  write_out_.definition = [this](ir::VariableId id) {
    return constants_.contains(id) ? constants_[id] : ExprId();
  };
  visit(loop.body, {});
}

bool LoopAccesses::is_foreseeable(ExprId id) const {
  const auto is_unsteady = [&](const ir::Expr& expr) {
    if (!expr.view) return changing_.contains(expr.variable);
    return written_.contains(kernel_[expr.view].buffer) ||
           std::ranges::any_of(ir::exprs_of(kernel_[expr.view]),
                               [&](ExprId part) { return ir::reads_memory(kernel_, part); });
  };
  int budget = kMaxTreeNodes;
  return fits(kernel_, id, budget) && !ir::any_node(kernel_, id, is_unsteady);
}

bool LoopAccesses::stands_alone(const Element& element) const {
  const ir::Expr& place = kernel_[element.place];
  const ir::BufferId buffer = kernel_[place.view].buffer;
  const auto is_known = [&](ExprId id) { return is_foreseeable(id); };
  const auto is_in_view = [&](ExprId id) {
    return is_foreseeable(id) && !ir::reads_memory(kernel_, id);
  };
  const auto is_rival = [&](const Element& other) {
    return &other != &element && kernel_[kernel_[other.place].view].buffer == buffer;
  };
  return std::ranges::all_of(place.operands, is_known) &&
         std::ranges::all_of(ir::exprs_of(kernel_[place.view]), is_in_view) &&
         (!written_.contains(buffer) || std::ranges::none_of(elements, is_rival));
}

std::vector<LoopAccesses::Guard> LoopAccesses::under(std::vector<Guard> guards, ExprId condition,
                                                     bool is_negated) {
  if (const ir::Expr expr = kernel_[condition]; expr.op == (is_negated ? Op::Or : Op::And))
    return under(under(std::move(guards), expr.operands[0], is_negated), expr.operands[1],
                 is_negated);
  guards.push_back({condition, write_out_(condition), is_negated});
  return guards;
}

void LoopAccesses::add(ExprId place, Access access) {
  const ir::Expr given = kernel_[place];
  if (!ir::is_common(kernel_.buffer_of(given.view))) return;
  const ExprId written_out = write_out_(place);
  const auto is_same = [&](ExprId left, ExprId right) {
    return ir::same_value(kernel_, left, right);
  };
  auto found = std::ranges::find_if(elements, [&](const Element& element) {
    const ir::Expr& one = kernel_[element.place];
    const ir::Expr& other = kernel_[written_out];
    const auto squeezed = [&](const ir::Expr& load) {
      return kernel_[load.view].axes | std::views::transform(&ir::Axis::squeezed);
    };
    return kernel_[one.view].buffer == kernel_[other.view].buffer &&
           std::ranges::equal(squeezed(one), squeezed(other)) &&
           std::ranges::equal(one.operands, other.operands, is_same) &&
           std::ranges::equal(ir::exprs_of(kernel_[one.view]), ir::exprs_of(kernel_[other.view]),
                              is_same);
  });
  if (found == elements.end()) found = elements.insert(found, {written_out});
  found->accesses.push_back(std::move(access));
}

void LoopAccesses::visit(ExprId id, const std::vector<Guard>& guards) {
  const ir::Expr expr = kernel_[id];
  const bool is_lazy = expr.op == Op::And || expr.op == Op::Or || expr.op == Op::Select;
  for (size_t nth = 0; nth < expr.operands.size(); ++nth) {
    visit(expr.operands[nth], is_lazy && nth > 0
                                  ? under(guards, expr.operands[0], expr.op == Op::Or || nth == 2)
                                  : guards);
  }
  if (expr.op == Op::Load) add(id, {.load = id, .guards = guards});
}

void LoopAccesses::visit(const ir::Region& region, const std::vector<Guard>& guards) {
  for (const ir::StmtId id : region) {
    const ir::Stmt& stmt = kernel_[id];
    for (const ExprId operand : ir::operands_of(stmt).exprs) visit(operand, guards);
    if (const auto* store = std::get_if<ir::Store>(&stmt.op)) {
      add(ir::Builder(kernel_).load(store->view, store->indices, stmt.location),
          {.store = id, .guards = guards});
    } else if (const auto* branch = std::get_if<ir::If>(&stmt.op)) {
      visit(branch->then_body, under(guards, branch->condition, false));
      visit(branch->else_body, under(guards, branch->condition, true));
    }
  }
}

}  // namespace croq::codegen
