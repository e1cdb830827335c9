#include "codegen/analysis/facts.h"

#include <algorithm>
#include <bit>

#include "ir/arithmetic.h"
#include "ir/query.h"
#include "ir/walk.h"
#include "support/overloaded.h"

namespace croq::codegen {
namespace {

using ir::ExprId;
using ir::Op;
using ir::Type;

__extension__ using Exact = __int128;

constexpr int kMaxBlockThreads = 1024;

struct ExactRange {
  Exact low;
  Exact high;
};

Range range_of(Type type) {
  if (type == Type::U64 || ir::is_float(type)) return {};
  return {ir::lowest(type), ir::highest(type)};
}

int64_t alignment_of(int64_t value) {
  return int64_t{1} << std::countr_zero(static_cast<uint64_t>(value | Facts::kMaxAlignment));
}

ExactRange hull(std::initializer_list<Exact> values) {
  return {std::min(values), std::max(values)};
}

ExactRange product(Range a, Range b) {
  return hull(
      {Exact{a.low} * b.low, Exact{a.low} * b.high, Exact{a.high} * b.low, Exact{a.high} * b.high});
}

ExactRange quotient(ExactRange a, Range b) {
  if (b.low < 0) return hull({a.low, a.high, -a.low, -a.high});
  const Exact least = std::max<int64_t>(b.low, 1);
  const Exact most = std::max<int64_t>(b.high, 1);
  return hull({a.low / least, a.low / most, a.high / least, a.high / most});
}

std::optional<ExactRange> bitwise(Op op, Range a, Range b) {
  if (op == Op::BitAnd && (a.low >= 0 || b.low >= 0)) {
    return ExactRange{0,
                      std::min(a.low >= 0 ? a.high : INT64_MAX, b.low >= 0 ? b.high : INT64_MAX)};
  }
  if (a.low < 0 || b.low < 0) return std::nullopt;
  return ExactRange{0, (Exact{1} << std::bit_width(static_cast<uint64_t>(a.high | b.high))) - 1};
}

/// The exact results of a two-operand op, before wrapping, or none if nothing is known.
std::optional<ExactRange> combine(Op op, Range a, Range b) {
  if (op == Op::Add) return ExactRange{Exact{a.low} + b.low, Exact{a.high} + b.high};
  if (op == Op::Sub) return ExactRange{Exact{a.low} - b.high, Exact{a.high} - b.low};
  if (op == Op::Mul) return product(a, b);
  if (op == Op::Div) return quotient({a.low, a.high}, b);
  if (op == Op::CeilDiv) {
    if (a.low >= 1 && b.low >= 1) {
      const ExactRange less = quotient({a.low - 1, a.high - 1}, b);
      return ExactRange{less.low + 1, less.high + 1};
    }
    if (a.low >= 0 && b.low >= 0 && !b.point()) return ExactRange{0, a.high};
    return quotient({Exact{a.low} + b.low - 1, Exact{a.high} + b.high - 1}, b);
  }
  if (op == Op::Rem) {
    const Exact limit = std::max<Exact>({-Exact{b.low}, b.high, 1}) - 1;
    return ExactRange{std::clamp<Exact>(a.low, -limit, 0), std::clamp<Exact>(a.high, 0, limit)};
  }
  if (op == Op::Min) return ExactRange{std::min(a.low, b.low), std::min(a.high, b.high)};
  if (op == Op::Max) return ExactRange{std::max(a.low, b.low), std::max(a.high, b.high)};
  if (op == Op::BitAnd || op == Op::BitOr || op == Op::BitXor) return bitwise(op, a, b);
  if (b.low < 0 || b.high > 31) return std::nullopt;
  if (op == Op::ShiftLeft) return product(a, {int64_t{1} << b.low, int64_t{1} << b.high});
  return hull({a.low >> b.low, a.low >> b.high, a.high >> b.low, a.high >> b.high});
}

int64_t combine_alignments(Op op, int64_t a, int64_t b, std::optional<int64_t> right) {
  if (op == Op::Mul) return std::min(a * b, Facts::kMaxAlignment);
  if (op == Op::BitAnd) return std::max(a, b);
  if (op == Op::ShiftLeft || op == Op::ShiftRight) {
    if (!right || *right < 0 || *right > 30) return 1;
    return std::clamp<int64_t>(op == Op::ShiftLeft ? a << *right : a >> *right, 1,
                               Facts::kMaxAlignment);
  }
  if (op == Op::Div || op == Op::CeilDiv) return right == b && a >= b ? a / b : 1;
  return std::min(a, b);
}

/// Whether a wrapped operand would make the result a wrapped index too.
bool passes_on_wrapping(Op op) {
  return op == Op::Variable || op == Op::Cast || (op >= Op::Add && op <= Op::Max);
}

Op mirrored(Op op) {
  if (op == Op::Less) return Op::Greater;
  if (op == Op::Greater) return Op::Less;
  if (op == Op::LessEqual) return Op::GreaterEqual;
  return op == Op::GreaterEqual ? Op::LessEqual : op;
}

}  // namespace

Facts::Facts(const ir::Kernel& kernel)
    : kernel_(kernel), origins_(kernel.variables.size()), feeds_index_(kernel.exprs.size()) {
  record_origins();
  mark_index_arithmetic();
  enter({});
  find_counters();
}

void Facts::record_origins() {
  const auto count = [&](ir::VariableId id, int extent) {
    if (id) declare(id, {0, std::max(extent, 1) - 1}, 1);
  };
  ir::walk(kernel_, kernel_.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    std::visit(
        Overloaded{
            [&](const ir::Assign& op) { origins_[op.variable.index()].values.push_back(op.value); },
            [&](const ir::For& op) {
              origins_[op.index.index()] = {.begin = op.begin, .end = op.end, .step = op.step};
            },
            [&](const ir::Launch& op) {
              for (const ir::GridAxis& axis : op.grid)
                origins_[axis.index.index()].end = axis.extent;
            },
            [&](const ir::Apply& op) {
              count(op.row, op.rows);
              count(op.column, op.columns);
            },
            [&](const auto&) {
              for (const auto id : ir::operands_of(stmt).defined)
                origins_[id.index()].opaque = true;
            }},
        stmt.op);
  });
  for (const ir::Parameter& parameter : kernel_.parameters) {
    if (parameter.variable) origins_[parameter.variable.index()].opaque = true;
  }
}

void Facts::mark_index_arithmetic() {
  std::vector<ExprId> pending;
  const auto add = [&](const std::vector<ExprId>& ids) {
    pending.insert(pending.end(), ids.begin(), ids.end());
  };
  for (const ir::View& view : kernel_.views) add(ir::exprs_of(view));
  for (const ir::Expr& expr : kernel_.exprs) {
    if (expr.op == Op::Load) add(expr.operands);
  }
  for (const ir::Stmt& stmt : kernel_.stmts) {
    if (const auto* store = std::get_if<ir::Store>(&stmt.op)) add(store->indices);
    if (const auto* atomic = std::get_if<ir::Atomic>(&stmt.op)) add(atomic->indices);
    if (const auto* loop = std::get_if<ir::For>(&stmt.op)) add({loop->begin, loop->end});
  }
  while (!pending.empty()) {
    const ExprId id = pending.back();
    pending.pop_back();
    if (!id || feeds_index_[id.index()]) continue;
    const ir::Expr& expr = kernel_[id];
    if (!passes_on_wrapping(expr.op) || !ir::is_signed_integer(expr.type)) continue;
    feeds_index_[id.index()] = true;
    add(expr.op == Op::Variable ? origins_[expr.variable.index()].values : expr.operands);
  }
}

/// Starts from the guess that no mutable integer is ever negative, and retracts until the rest
/// follows by induction.
void Facts::find_counters() {
  std::vector<ir::VariableId> counters;
  for (const ir::VariableId id : kernel_.variables.ids()) {
    Origin& origin = origins_[id.index()];
    origin.never_negative = kernel_[id].kind == ir::VariableKind::Mutable && !origin.opaque &&
                            ir::is_signed_integer(kernel_[id].type);
    if (origin.never_negative) counters.push_back(id);
  }
  const auto retract = [&](ir::VariableId id) {
    Origin& origin = origins_[id.index()];
    origin.never_negative =
        std::ranges::all_of(origin.values, [&](ExprId value) { return range(value).low >= 0; });
    return !origin.never_negative;
  };
  while (std::erase_if(counters, retract) > 0) known_.clear();
}

void Facts::enter(ir::StmtId launch) {
  assumed_.clear();
  known_.clear();
  set_in_launch_.assign(kernel_.variables.size(), false);
  max_threads_ = kMaxBlockThreads;
  if (!launch) return;
  ir::walk(kernel_, {launch}, [&](ir::StmtId, const ir::Stmt& stmt) {
    for (const auto id : ir::operands_of(stmt).defined) set_in_launch_[id.index()] = true;
  });
  for (const ir::StmtId id : kernel_.body) {
    bool reached = false;
    ir::walk(kernel_, {id}, [&](ir::StmtId inner, const ir::Stmt&) { reached |= inner == launch; });
    if (reached) break;
    if (const auto* check = std::get_if<ir::Assert>(&kernel_[id].op)) assume(check->condition);
  }
  const Range threads = range(std::get<ir::Launch>(kernel_[launch].op).threads);
  max_threads_ = std::clamp<int64_t>(threads.high, 1, kMaxBlockThreads);
  known_.clear();
}

void Facts::supposing(ExprId condition, const std::function<void()>& body) {
  auto outside = assumed_;
  assume(condition);
  body();
  assumed_ = std::move(outside);
  known_.clear();
}

void Facts::assume(ExprId condition) {
  const ir::Expr& expr = kernel_[condition];
  if (expr.op == Op::And) {
    for (const ExprId operand : expr.operands) assume(operand);
    return;
  }
  if (!ir::is_comparison(expr.op) || !ir::is_signed_integer(kernel_[expr.operands[0]].type)) return;
  if (const auto right = range(expr.operands[1]).point()) {
    assume_comparison(expr.op, expr.operands[0], *right);
  } else if (const auto left = range(expr.operands[0]).point()) {
    assume_comparison(mirrored(expr.op), expr.operands[1], *left);
  }
}

void Facts::assume_comparison(Op op, ExprId left, int64_t right) {
  int64_t divisor = 1;
  if (kernel_[left].op == Op::Rem && op == Op::Equal && right == 0) {
    divisor = alignment(kernel_[left].operands[1]);
    left = kernel_[left].operands[0];
    op = Op::NotEqual;
    while (kernel_[left].op == Op::Mul) {
      const auto factor = ir::literal_value(kernel_, kernel_[left].operands[1]);
      if (!factor) return;
      divisor = std::max<int64_t>(divisor / alignment_of(*factor), 1);
      left = kernel_[left].operands[0];
    }
  }
  while (kernel_[left].op == Op::Cast && !may_wrap(left)) left = kernel_[left].operands[0];
  if (kernel_[left].op != Op::Variable || !Range{right, right}.fits_int()) return;
  const ir::VariableId id = kernel_[left].variable;
  if (kernel_[id].kind == ir::VariableKind::Mutable) return;
  Fact narrowed = fact(id);
  Range& bounds = narrowed.range;
  if (op == Op::Less || op == Op::LessEqual || op == Op::Equal) {
    bounds.high = std::min(bounds.high, op == Op::Less ? right - 1 : right);
  }
  if (op == Op::Greater || op == Op::GreaterEqual || op == Op::Equal) {
    bounds.low = std::max(bounds.low, op == Op::Greater ? right + 1 : right);
  }
  narrowed.alignment = std::max(narrowed.alignment, divisor);
  if (bounds.low <= bounds.high) assumed_[id.index()] = narrowed;
  known_.clear();
}

Range Facts::range(ExprId id) { return fact(id).range; }
Range Facts::range(ir::VariableId id) { return fact(id).range; }
int64_t Facts::alignment(ExprId id) { return fact(id).alignment; }
bool Facts::may_wrap(ExprId id) { return fact(id).wraps; }

ExprId Facts::definition(ir::VariableId id) const {
  if (id.index() >= origins_.size() || kernel_[id].kind == ir::VariableKind::Mutable) return {};
  const Origin& origin = origins_[id.index()];
  return origin.values.size() == 1 && !origin.opaque ? origin.values.front() : ExprId();
}

bool Facts::set_in_launch(ir::VariableId id) const {
  return id.index() >= set_in_launch_.size() || set_in_launch_[id.index()];
}

void Facts::declare(ir::VariableId id, Range range, int64_t alignment) {
  if (id.index() >= origins_.size()) origins_.resize(id.index() + 1);
  origins_[id.index()].fixed = Fact{range, alignment};
}

Facts::Fact Facts::fact(ExprId id) {
  if (const auto found = known_.find(id.index()); found != known_.end()) return found->second;
  Fact derived = derive(id);
  if (const auto value = derived.range.point()) derived.alignment = alignment_of(*value);
  return known_[id.index()] = derived;
}

Facts::Fact Facts::fact(ir::VariableId id) {
  const auto found = assumed_.find(id.index());
  return found != assumed_.end() ? found->second : derive(id);
}

Facts::Fact Facts::derive(ir::VariableId id) {
  const Origin& origin = origins_[id.index()];
  if (origin.fixed) return *origin.fixed;
  if (kernel_[id].kind == ir::VariableKind::Dimension) return {{1, INT32_MAX}};
  if (const ExprId value = definition(id)) return {range(value), alignment(value)};
  const Range whole = range_of(kernel_[id].type);
  if (origin.never_negative) return {{0, whole.high}};
  if (!origin.end || kernel_[id].type == Type::U64) return {whole};
  const Fact begin = origin.begin ? fact(origin.begin) : Fact{{0, 0}, kMaxAlignment};
  int64_t end = range(origin.end).high;
  if (!origin.begin) end = std::min<int64_t>(end, INT32_MAX);
  return {{begin.range.low, end > begin.range.low ? end - 1 : begin.range.low},
          std::min(begin.alignment, alignment_of(origin.step))};
}

Facts::Fact Facts::derive(ExprId id) {
  const ir::Expr& expr = kernel_[id];
  const Range whole = range_of(expr.type);
  if (ir::is_float(expr.type)) return {whole};
  if (expr.op == Op::Literal) {
    return {expr.type == Type::U64 && expr.integer < 0 ? whole : Range{expr.integer, expr.integer}};
  }
  if (expr.op == Op::Variable) return fact(expr.variable);
  if (expr.op == Op::ThreadId) return {{0, max_threads_ - 1}};
  if (expr.type == Type::Bool || expr.op == Op::Load || expr.op == Op::BitNot) {
    return {whole, 1, expr.op == Op::Cast};
  }
  const Fact a = fact(expr.operands[expr.op == Op::Select ? 1 : 0]);
  const Fact b = fact(expr.operands.back());
  std::optional<ExactRange> exact;
  int64_t divisor = a.alignment;
  if (expr.op == Op::Cast) {
    const Type from = kernel_[expr.operands[0]].type;
    const bool unknown = ir::is_float(from) || (from == Type::U64 && a.range.low < 0);
    if (!unknown) exact = ExactRange{a.range.low, a.range.high};
  } else if (expr.op == Op::Select) {
    exact = hull({a.range.low, a.range.high, b.range.low, b.range.high});
    divisor = std::min(a.alignment, b.alignment);
  } else {
    const bool unknown = expr.type == Type::U64 && (a.range.low < 0 || b.range.low < 0);
    if (!unknown) exact = combine(expr.op, a.range, b.range);
    divisor = combine_alignments(expr.op, a.alignment, b.alignment, b.range.point());
  }
  if (!exact) return {whole, divisor, true};
  const bool trusted = expr.type == Type::S32 && expr.op != Op::Cast &&
                       id.index() < feeds_index_.size() && feeds_index_[id.index()];
  if (!trusted && (exact->low < ir::lowest(expr.type) || exact->high > whole.high)) {
    return {whole, divisor, true};
  }
  const auto clamped = [&](Exact value) {
    return static_cast<int64_t>(std::clamp<Exact>(value, whole.low, whole.high));
  };
  return {{clamped(exact->low), clamped(exact->high)}, divisor};
}

}  // namespace croq::codegen
