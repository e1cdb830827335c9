#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/arithmetic.h"
#include "ir/walk.h"
#include "support/codes/fault.h"
#include "verifier/trace/tracer.h"

namespace croq::verifier {
namespace {

using ir::Op;

constexpr int kMaxFloatDepth = 24;
constexpr int kMaxCheckedDepth = 16;

Term holds(const Value& value) { return !equal(value.term, 0); }

bool is_division(Op op) { return op == Op::Div || op == Op::Rem || op == Op::CeilDiv; }

/// What is known of a bitwise result that has no formula.
Range rough_range(Op op, Range a, Range b, Range type) {
  if (op == Op::BitAnd && (a.low >= 0 || b.low >= 0)) {
    return {0, std::min(a.low >= 0 ? a.high : type.high, b.low >= 0 ? b.high : type.high)};
  }
  if (op == Op::MulHigh) return {0, std::min({a.high, b.high, type.high})};
  const bool combines = op == Op::BitOr || op == Op::BitXor;
  return combines && a.low >= 0 && b.low >= 0 ? Range{0, std::min(a.high + b.high, type.high)}
                                              : type;
}

bool has_placeholder(Term term) {
  return std::any_of(term->symbols.begin(), term->symbols.end(),
                     [](Term symbol) { return symbol->sort == Sort::Other; });
}

}  // namespace

Value Tracer::evaluate(ir::ExprId id) {
  const std::pair key(id.index(), at_.path->id);
  const auto known = values_.find(key);
  if (known != values_.end() && !known->second.term.empty()) return known->second;
  Value value = compute(id);
  if (value.term.empty() && !ir::is_float(kernel_[id].type)) {
    value.term = unknown(range_of(kernel_[id].type), Unknown::Result, id.index());
    explain(value.term, id);
  }
  return values_[key] = value;
}

Value Tracer::compute(ir::ExprId id) {
  throw_if_cancelled();
  const ir::Expr& expr = kernel_[id];
  const bool from_float =
      expr.op != Op::Load && !expr.operands.empty() && ir::is_float(kernel_[expr.operands[0]].type);
  if (from_float || ir::is_float(expr.type)) {
    // A float is known only by what it is a function of. That is enough to tell that a condition
    // on it is the same in every thread.
    std::vector<ir::ExprId> sources = expr.operands;
    if (expr.op == Op::Variable && kernel_[expr.variable].kind != ir::VariableKind::Parameter) {
      return exact(read(expr).term);
    }
    if (expr.op == Op::Select || expr.op == Op::Load) {
      discard(id);
      if (expr.op == Op::Select || flow_.is_written(kernel_[expr.view].buffer)) return exact({});
      for (const ir::ExprId part : ir::exprs_of(kernel_[expr.view])) sources.push_back(part);
    }
    std::vector<Term> arguments;
    for (const ir::ExprId source : sources) {
      const Value value = evaluate(source);
      if (!value.term.empty() && value.overflowed.is_false() &&
          value.term->depth < kMaxFloatDepth) {
        arguments.push_back(value.term);
      }
    }
    if (arguments.size() < sources.size()) return exact({});
    const Function*& function = unknowns_[{ir::StmtId().index(), id.index(), Unknown::Result}];
    if (function == nullptr) {
      function = &terms_.function("float", ir::is_float(expr.type) ? Range() : range_of(expr.type));
    }
    const Term call = terms_.call(*function, std::move(arguments));
    if (!ir::is_float(expr.type)) explain(call, id);
    return exact(call);
  }
  if (expr.op == Op::Literal) {
    const bool huge = expr.type == ir::Type::U64;
    return exact(terms_.literal(huge ? Wide{static_cast<uint64_t>(expr.integer)} : expr.integer));
  }
  if (expr.op == Op::Variable) return read(expr);
  if (expr.op == Op::ThreadId) return exact(at_.thread);
  if (expr.op == Op::Load) return load(id);
  if (expr.op == Op::Select || expr.op == Op::And || expr.op == Op::Or) return lazy(id);
  if (expr.operands.size() == 2) return binary(id);
  const Value operand = evaluate(expr.operands[0]);
  if (expr.op == Op::PopCount) {
    const Function*& count = unknowns_[{ir::StmtId().index(), id.index(), Unknown::Result}];
    if (count == nullptr) count = &terms_.function("popc", {0, ir::bit_width(expr.type)});
    const Range bits = operand.term->range;
    const bool is_short = bits.low >= 0 && bits.high <= range_of(expr.type).high;
    const Term most = terms_.literal(is_short ? std::bit_width(static_cast<uint64_t>(bits.high))
                                              : ir::bit_width(expr.type));
    return {min(terms_.call(*count, {operand.term}), most), operand.overflowed};
  }
  if (expr.op == Op::BitNot)
    return fit({-operand.term - 1, operand.overflowed}, expr.type, Overflow::Wraps);
  if (expr.op == Op::Not) return {-operand.term + 1, operand.overflowed};
  if (expr.type != ir::Type::Bool) return fit(operand, expr.type, Overflow::Wraps);
  const Term anything = unknown({0, 1}, Unknown::AfterOverflow, id.index());
  return {choose(operand.overflowed, anything, indicator(holds(operand))), operand.overflowed};
}

void Tracer::discard(ir::ExprId id) {
  if (!id || at_.probing || !flow_.has_effects(id)) return;
  if (!values_.try_emplace({id.index(), at_.path->id}).second) return;
  const ir::Expr& expr = kernel_[id];
  if (expr.op == Op::Variable) {
    read(expr);
  } else if (expr.op == Op::Load) {
    load(id);
  } else if (is_division(expr.op) && !ir::is_float(expr.type)) {
    discard(expr.operands[0]);
    check_divisor(expr, evaluate(expr.operands[1]));
  } else if ((expr.op == Op::Select || expr.op == Op::And || expr.op == Op::Or) &&
             (flow_.has_effects(expr.operands[1]) || flow_.has_effects(expr.operands.back()))) {
    const Term first = condition(expr.operands[0]);
    note_branches(first);
    under(expr.op == Op::Or ? !first : first, [&] { discard(expr.operands[1]); });
    if (expr.op == Op::Select) under(!first, [&] { discard(expr.operands[2]); });
  } else {
    for (const ir::ExprId operand : expr.operands) discard(operand);
  }
}

Term Tracer::condition(ir::ExprId id) { return holds(evaluate(id)); }

Term Tracer::index(ir::ExprId id) {
  const Value value = evaluate(id);
  require(Claim::Overflow, kernel_[id].location, !value.overflowed,
          "this index arithmetic fits in 32 bits", &codes::kIndexOverflow);
  return value.term;
}

std::vector<Term> Tracer::indices(const std::vector<ir::ExprId>& ids) {
  std::vector<Term> values;
  values.reserve(ids.size());
  for (const ir::ExprId id : ids) values.push_back(index(id));
  return values;
}

Value Tracer::read(const ir::Expr& expr) {
  const ir::Variable& variable = kernel_[expr.variable];
  const Binding& bound = binding(expr.variable);
  trace_.suspects_overflow |=
      !at_.probing && bound.value.term.empty() && !bound.value.overflowed.is_false();
  if (variable.kind != ir::VariableKind::Mutable || bound.unset.is_false()) return bound.value;
  require(Claim::Initialised, expr.location, !bound.unset,
          fmt::format("`{}` is set before it is read", variable.name));
  if (ir::is_float(variable.type)) return exact({});
  if (bound.value.term.empty() || !(at_.probing || possible(bound.unset))) return bound.value;
  const Term anything = unknown(range_of(variable.type), Unknown::Unset, expr.variable.index());
  return {choose(bound.unset, anything, bound.value.term), bound.value.overflowed};
}

Value Tracer::lazy(ir::ExprId id) {
  const ir::Expr& expr = kernel_[id];
  const Value first = evaluate(expr.operands[0]);
  const Term taken = holds(first);
  note_branches(taken);
  Value if_true = exact(terms_.literal(1));
  Value if_false = exact(terms_.literal(0));
  if (expr.op != Op::Or) under(taken, [&] { if_true = evaluate(expr.operands[1]); });
  if (expr.op != Op::And) under(!taken, [&] { if_false = evaluate(expr.operands.back()); });
  if (expr.op == Op::And) under(taken, [&] { note_branches(holds(if_true)); });
  if (expr.op == Op::Or) under(!taken, [&] { note_branches(holds(if_false)); });
  return {expr.type == ir::Type::Bool ? indicator(choose(taken, holds(if_true), holds(if_false)))
                                      : choose(taken, if_true.term, if_false.term),
          first.overflowed || choose(taken, if_true.overflowed, if_false.overflowed)};
}

Value Tracer::binary(ir::ExprId id) {
  const ir::Expr& expr = kernel_[id];
  const Value a = evaluate(expr.operands[0]);
  Value b = evaluate(expr.operands[1]);
  const Term overflowed = a.overflowed || b.overflowed;
  if (ir::is_comparison(expr.op)) {
    Term result = comparison(expr.op, a.term, b.term);
    if (!overflowed.is_false()) {
      result = choose(overflowed, unknown({0, 1}, Unknown::AfterOverflow, id.index()) > 0, result);
    }
    return {indicator(result), overflowed};
  }
  if (is_division(expr.op)) check_divisor(expr, b);
  // The height of a last band of tiles is positive, though its range does not show that.
  if (is_division(expr.op) && b.term.is(Kind::Min) && b.term->range.low < 0 && !b.term->has_calls &&
      !has_placeholder(b.term) && !possible(b.term < 1))
    b.term = max(b.term, 1);
  // Rounding towards zero would double the products that a quotient brings.
  const bool floors = (expr.op == Op::Div || expr.op == Op::Rem) && !b.term.is_literal() &&
                      a.term->range.low < 0 && b.term->range.low >= 0 && !a.term->has_calls &&
                      !has_placeholder(a.term) && !possible(a.term < 0);
  // With a length from a table, it would put a choice in every guard of a loop.
  const bool counts_tiles = expr.op == Op::CeilDiv && b.term.is_literal() && b.term->constant > 0 &&
                            a.term->range.low < 0 && a.term->has_calls &&
                            !has_placeholder(a.term) && !possible(a.term < 0);
  const Term result = counts_tiles ? (a.term + b.term - 1) / b.term
                      : !floors    ? arithmetic(expr.op, a.term, b.term, ir::bit_width(expr.type))
                      : expr.op == Op::Div ? a.term / b.term
                                           : a.term % b.term;
  const Overflow overflow = expr.type == ir::Type::S32 ? Overflow::IsFault : Overflow::Wraps;
  if (!result.empty()) return fit({result, overflowed}, expr.type, overflow);
  const Range range = rough_range(expr.op, a.term->range, b.term->range, range_of(expr.type));
  const Term anything = unknown(range, Unknown::Result, id.index());
  explain(anything, id);
  return {anything, overflowed};
}

void Tracer::check_divisor(const ir::Expr& expr, const Value& divisor) {
  const Term is_zero =
      choose(divisor.overflowed, equal(divisor.term % (Wide{1} << 32), 0), equal(divisor.term, 0));
  require(Claim::Bounds, expr.location, !is_zero, "this divisor is not zero",
          divisor.overflowed.is_false() ? &codes::kDivisionByZero : nullptr);
  require(Claim::Overflow, expr.location, !divisor.overflowed, "this divisor fits in 32 bits");
}

Value Tracer::fit(Value exact_value, ir::Type type, Overflow overflow) {
  if (at_.unbounded && overflow == Overflow::IsFault) return exact_value;
  const Range range = range_of(type);
  const Term outside = !within(exact_value.term, range);
  if (outside.is_false() || (at_.probing && has_placeholder(exact_value.term))) return exact_value;
  // Long arithmetic on loaded values, such as a hash, can nearly always wrap.
  const bool is_hash = exact_value.term->has_calls && exact_value.term->depth > kMaxCheckedDepth;
  if (!is_hash && !possible(outside && !exact_value.overflowed)) return exact_value;
  if (overflow == Overflow::IsFault) return {exact_value.term, exact_value.overflowed || outside};
  const Wide span = range.high - range.low + 1;
  return {(exact_value.term - range.low) % span + range.low, exact_value.overflowed};
}

Participants Tracer::participants_of(const ir::Participants& participants) {
  if (!participants.mask || participants.scope == ir::Scope::Thread)
    return {participants.scope, terms_.truth(true)};
  const Term own = std::exchange(at_.thread, trace_.member);
  auto own_values = std::exchange(values_, {});
  const Term mask = condition(participants.mask);
  values_ = std::move(own_values);
  at_.thread = own;
  return {participants.scope, mask};
}

}  // namespace croq::verifier
