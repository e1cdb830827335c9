#include "codegen/analysis/algebra.h"

#include <algorithm>
#include <bit>

#include "ir/arithmetic.h"

namespace croq::codegen {
namespace {

using ir::ExprId;
using ir::Op;
using ir::Type;

int64_t wrapping(Op op, int64_t left, int64_t right) {
  return ir::apply_integer(op, Type::S64, left, right).value;
}

bool is_power_of_two(int64_t value) {
  return value > 0 && std::has_single_bit(static_cast<uint64_t>(value));
}

}  // namespace

std::optional<int64_t> Term::constant() const {
  return parts_.empty() ? std::optional(constant_) : std::nullopt;
}

Range Term::range() const {
  Range sum{constant_, constant_};
  for (const auto& [id, factor] : parts_) {
    Range part = algebra_->facts_.range(id);
    if (factor < 0) std::swap(part.low, part.high);
    if (__builtin_mul_overflow(part.low, factor, &part.low) ||
        __builtin_mul_overflow(part.high, factor, &part.high) ||
        __builtin_add_overflow(sum.low, part.low, &sum.low) ||
        __builtin_add_overflow(sum.high, part.high, &sum.high)) {
      return {};
    }
  }
  return sum;
}

int64_t Term::alignment() const {
  int64_t least = ir::alignment_of(constant_);
  for (const auto& [id, factor] : parts_) {
    least = std::min(least, ir::alignment_of(factor) * algebra_->facts_.alignment(id));
  }
  return least;
}

Term Term::scaled(int64_t factor) const {
  Term result(wrapping(Op::Mul, constant_, factor));
  result.algebra_ = algebra_;
  for (const auto& [id, own] : parts_) {
    if (const int64_t product = wrapping(Op::Mul, own, factor)) result.parts_[id] = product;
  }
  return result;
}

std::pair<Term, Term> Term::split(int64_t divisor) const {
  const int64_t remainder = (constant_ % divisor + divisor) % divisor;
  Term whole(constant_ / divisor - (constant_ % divisor < 0 ? 1 : 0));
  Term rest(remainder);
  whole.algebra_ = rest.algebra_ = algebra_;
  for (const auto& [id, factor] : parts_) {
    if (factor % divisor == 0) {
      whole.parts_[id] = factor / divisor;
    } else {
      rest.parts_[id] = factor;
    }
  }
  // Shifts and masks round down, so they may be split at any sign; division may not.
  if (!is_power_of_two(divisor) && rest.range().low < 0) return {0, *this};
  return {whole, rest};
}

Term Term::apply(Op op, const Term& left, const Term& right) {
  if (left.constant() && right.constant()) return wrapping(op, left.constant_, right.constant_);
  Algebra& algebra = left.constant() ? *right.algebra_ : *left.algebra_;
  const ExprId first = algebra.expr(left);
  return algebra.atom(algebra.builder_.binary(op, first, algebra.expr(right)));
}

Term operator+(Term left, const Term& right) {
  if (left.algebra_ == nullptr) left.algebra_ = right.algebra_;
  left.constant_ = wrapping(Op::Add, left.constant_, right.constant_);
  for (const auto& [id, factor] : right.parts_) {
    int64_t& sum = left.parts_[id];
    sum = wrapping(Op::Add, sum, factor);
    if (sum == 0) left.parts_.erase(id);
  }
  return left;
}

Term operator-(const Term& left, const Term& right) { return left + right.scaled(-1); }

Term operator*(const Term& left, const Term& right) {
  if (right.constant()) return left.scaled(right.constant_);
  if (left.constant()) return right.scaled(left.constant_);
  return Term::apply(Op::Mul, left, right);
}

Term operator/(const Term& left, const Term& right) {
  const int64_t divisor = right.constant().value_or(0);
  if (divisor <= 0) return Term::apply(Op::Div, left, right);
  const auto [whole, rest] = left.split(divisor);
  if (const Range range = rest.range(); range.low >= 0 && range.high < divisor) return whole;
  if (!is_power_of_two(divisor)) return whole + Term::apply(Op::Div, rest, divisor);
  return whole +
         Term::apply(Op::ShiftRight, rest, std::countr_zero(static_cast<uint64_t>(divisor)));
}

Term operator%(const Term& left, const Term& right) {
  const int64_t divisor = right.constant().value_or(0);
  if (divisor <= 0) return Term::apply(Op::Rem, left, right);
  Term rest = left.split(divisor).second;
  if (const Range range = rest.range(); range.low >= 0 && range.high < divisor) return rest;
  if (!is_power_of_two(divisor)) return Term::apply(Op::Rem, rest, divisor);
  return rest.alignment() >= divisor ? 0 : Term::apply(Op::BitAnd, rest, divisor - 1);
}

Term operator^(const Term& left, const Term& right) {
  if (right == 0) return left;
  return left == 0 ? right : Term::apply(Op::BitXor, left, right);
}

Term min(const Term& left, const Term& right) {
  const Range excess = (left - right).range();
  if (excess.high <= 0) return left;
  return excess.low >= 0 ? right : Term::apply(Op::Min, left, right);
}

Term max(const Term& left, const Term& right) {
  const Range excess = (left - right).range();
  if (excess.low >= 0) return left;
  return excess.high <= 0 ? right : Term::apply(Op::Max, left, right);
}

Condition& Condition::operator&=(const Condition& other) {
  refuted |= other.refuted;
  for (const ExprId part : other.parts) {
    if (std::ranges::find(parts, part) == parts.end()) parts.push_back(part);
  }
  return *this;
}

ExprId Algebra::canonical(ExprId id) {
  if (const auto found = canonical_.find(id.index()); found != canonical_.end()) {
    return found->second;
  }
  const ir::Expr& expr = kernel_[id];
  std::vector<int64_t> structure = {static_cast<int64_t>(expr.op),
                                    static_cast<int64_t>(expr.type),
                                    static_cast<int64_t>(expr.function),
                                    expr.integer,
                                    std::bit_cast<int64_t>(expr.real),
                                    expr.variable.index(),
                                    expr.view.index()};
  for (const ExprId operand : expr.operands) structure.push_back(canonical(operand).index());
  return canonical_[id.index()] = structures_.emplace(std::move(structure), id).first->second;
}

Term Algebra::atom(ExprId id) {
  if (const auto value = facts_.range(id).point()) return *value;
  Term result;
  result.algebra_ = this;
  result.parts_[canonical(id)] = 1;
  return result;
}

bool is_all_zero_bits(const ir::Kernel& kernel, ir::ExprId id) {
  if (kernel[id].type == ir::Type::F8UE8M0) return false;
  while (kernel[id].op == ir::Op::Cast) id = kernel[id].operands[0];
  const ir::Expr& expr = kernel[id];
  return expr.op == ir::Op::Literal && expr.integer == 0 && std::bit_cast<uint64_t>(expr.real) == 0;
}

Term Algebra::term(ExprId id) {
  const ir::Expr expr = kernel_[id];
  const bool exact = !facts_.may_wrap(id);
  if (expr.op == Op::Cast && exact) return term(expr.operands[0]);
  const bool combines = expr.op == Op::Add || expr.op == Op::Sub || expr.op == Op::Mul ||
                        expr.op == Op::Min || expr.op == Op::Max;
  if (!combines || !exact || !ir::is_signed_integer(expr.type)) return atom(id);
  const Term left = term(expr.operands[0]);
  const Term right = term(expr.operands[1]);
  if (expr.op == Op::Add) return left + right;
  if (expr.op == Op::Sub) return left - right;
  if (expr.op == Op::Min) return min(left, right);
  if (expr.op == Op::Max) return max(left, right);
  return left.constant() || right.constant() ? left * right : atom(id);
}

ExprId Algebra::expr(const Term& value) {
  std::vector<std::pair<ExprId, int64_t>> parts(value.parts_.begin(), value.parts_.end());
  std::ranges::stable_sort(parts, std::greater<>(), &std::pair<ExprId, int64_t>::second);
  const auto literal = [&](int64_t number) { return builder_.integer(number, Type::S64); };
  int64_t constant = value.constant_;
  const bool leads = parts.empty() || parts.front().second < 0;
  ExprId sum = literal(leads ? std::exchange(constant, 0) : 0);
  const auto add = [&](ExprId unit, int64_t factor) {
    const int64_t size = factor < 0 ? wrapping(Op::Sub, 0, factor) : factor;
    const ExprId part = builder_.wide(Op::Mul, unit, literal(size));
    sum = builder_.binary(factor < 0 ? Op::Sub : Op::Add, sum, part);
  };
  for (const auto& [id, factor] : parts) add(id, factor);
  if (constant != 0) add(literal(1), constant);
  return sum;
}

ExprId Algebra::expr(const Condition& condition) {
  ExprId all = builder_.boolean(!condition.refuted);
  for (const ExprId part : condition.parts) all = builder_.binary(Op::And, all, part);
  return all;
}

ir::VariableId Algebra::fresh(std::string name, Range range, int64_t alignment) {
  const ir::VariableId id = kernel_.variables.add(
      {.name = std::move(name), .type = range.fits_int() ? Type::S32 : Type::S64, .hidden = true});
  facts_.declare(id, range, alignment);
  return id;
}

Condition Algebra::compare(Op op, const Term& left, const Term& right) {
  const ExprId first = expr(left);
  return {.parts = {canonical(builder_.binary(op, first, expr(right)))}};
}

Condition Algebra::less_equal(const Term& left, const Term& right) {
  const Range excess = (left - right).range();
  if (excess.high <= 0 || excess.low > 0) return {.refuted = excess.low > 0};
  if (left.constant_ == 1) return compare(Op::Less, left - 1, right);
  return compare(Op::LessEqual, left, right);
}

Condition Algebra::equal(const Term& left, const Term& right) {
  const Range excess = (left - right).range();
  if (excess.low > 0 || excess.high < 0) return {.refuted = true};
  return excess.point() ? Condition{} : compare(Op::Equal, left, right);
}

Condition Algebra::multiple_of(const Term& value, int64_t divisor) {
  return equal(value % divisor, 0);
}

Condition Algebra::refold(const Condition& condition) {
  Condition rest{.refuted = condition.refuted};
  for (const ExprId part : condition.parts) {
    const ir::Expr test = kernel_[part];
    const Term left = term(test.operands.at(0));
    const Term right = term(test.operands.at(1));
    rest &= test.op == Op::Equal ? equal(left, right)
                                 : less_equal(left + (test.op == Op::Less ? 1 : 0), right);
  }
  return rest;
}

ExprId Algebra::on_host(ExprId id) {
  ir::Expr expr = kernel_[id];
  if (const auto value = facts_.range(id).point()) return builder_.integer(*value, expr.type);
  if (expr.op == Op::ThreadId || expr.op == Op::Load) return {};
  if (expr.op == Op::Variable) {
    if (!facts_.set_in_launch(expr.variable)) return id;
    const ExprId value = facts_.definition(expr.variable);
    return value ? on_host(value) : ExprId();
  }
  for (ExprId& operand : expr.operands) {
    operand = on_host(operand);
    if (!operand) return {};
  }
  return expr.operands == kernel_[id].operands ? id : kernel_.exprs.add(std::move(expr));
}

}  // namespace croq::codegen
